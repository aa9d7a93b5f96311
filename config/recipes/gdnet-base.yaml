# Neither LCFI nor BFE.
base: gdnet
network: {lcfi_blocks: 0}
