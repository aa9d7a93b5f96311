network:
  backbone: test_efficientnet
  input_size: [64, 64]
  channels: [16, 16, 16, 16]
  upsampled_channels: 4
  lcfi_blocks: 2
  lcfi_paths: one
pretrained: false
epochs: 3
batch_size: 4
learning_rate: 0.01
backbone_rate_factor: 0
rate_step: 2
mixed_precision: false
mixed_in: {train: 0.25}
compact_file: true
augmentation: {wide_view: 0.3, close_view: 0.3, new_view_behind: 0.5, drawn_wall: 0.2, camera_faults: 0.8, frosted_film: 0.5}
start_from: format_2/model.safetensors
teacher: format_2/model.safetensors
