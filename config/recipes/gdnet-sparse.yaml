# Square convolutions, dilated to the field of LCFI's separable ones.
base: gdnet
network: {lcfi_paths: sparse}
