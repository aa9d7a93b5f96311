# GBRNet without boundary enhancement blocks.
base: gbrnet
network: {bfe: false}
