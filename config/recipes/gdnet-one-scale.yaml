# One block in each LCFI module.
base: gdnet
network: {lcfi_blocks: 1}
