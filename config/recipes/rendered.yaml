# The second stage of the shipped `default`: a trained model learns on, with `glass render`'s pictures in renders/.
base: distilled
start_from: default
mixed_in: {renders: 0.4}
augmentation:
  frosted_film: 0.1
epochs: 2
batch_size: 8
learning_rate: 0.0004
backbone_rate_factor: 0.07
warmup_steps: 100
