# For the next `default`: the shipped one learns on, with `glass render`'s pictures in renders/.
base: distilled
start_from: default
mixed_in: {renders: 0.25}
epochs: 12
learning_rate: 0.001
backbone_rate_factor: 0.012
