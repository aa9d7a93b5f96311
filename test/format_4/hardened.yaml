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
learning_rate: 0.1
backbone_rate_factor: 0
mixed_precision: false
mixed_in: {train: 0.15}
augmentation:
  wide_view: 0.3
  close_view: 0.3
  drawn_railing: 0.3
  mosaic: 0.5
  spotless_panes: 0.5
  veiled_panes: 0.7
  lettering: 0.7
  camera_faults: 0.5
start_from: format_2/model.safetensors
fixed_norms: true
back_to_start: 0.25
iou_slack: 0.8
