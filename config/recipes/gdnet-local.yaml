# Square convolutions in place of LCFI's separable ones.
base: gdnet
network: {lcfi_paths: local}
