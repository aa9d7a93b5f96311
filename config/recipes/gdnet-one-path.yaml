# One separable path in each LCFI block.
base: gdnet
network: {lcfi_paths: one}
