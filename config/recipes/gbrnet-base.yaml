# GBRNet with neither blocks nor pyramid.
base: gbrnet
network: {bfe: false, pooling_pyramid: false}
