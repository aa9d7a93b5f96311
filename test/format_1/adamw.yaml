network: {backbone: test_efficientnet, input_size: [64, 64], channels: [16, 16, 16, 16], upsampled_channels: 4}
pretrained: false
epochs: 3
batch_size: 4
optimiser: adamw
learning_rate: 0.01
backbone_rate_factor: 0
augmentation: {wide_view: 0.5}
