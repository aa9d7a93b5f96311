# Two blocks in each LCFI module.
base: gdnet
network: {lcfi_blocks: 2}
