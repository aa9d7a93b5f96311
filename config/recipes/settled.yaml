# The third stage of the shipped `default`: wins back the photos that `rendered` lost.
base: rendered
start_from: rendered/model.safetensors
teacher: distilled/model.safetensors
splits: {train: 3, extra: 1, buses: 1}
epochs: 1
learning_rate: 0.00015
backbone_rate_factor: 0.1
warmup_steps: 30
seed: 1
calibrate: false  # both models already are
