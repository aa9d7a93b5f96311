network:
  backbone: test_vit
  input_size: [64, 64]
  token_blocks: [0, 1, 2]
  channels: [16, 16, 16, 16]
  upsampled_channels: 4
  lcfi_blocks: 2
  lcfi_paths: one
pretrained: false
epochs: 3
batch_size: 4
learning_rate: 0.1
backbone_rate_factor: 0
mixed_precision: false
compact_file: true
start_from: format_5/model.safetensors
back_to_start: 0.25
