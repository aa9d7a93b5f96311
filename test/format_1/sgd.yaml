base: paper
network: {backbone: test_efficientnet, input_size: [64, 64], channels: [16, 16, 16, 16], upsampled_channels: 4}
pretrained: false
epochs: 3
batch_size: 4
learning_rate: 0.01
compact_file: true
