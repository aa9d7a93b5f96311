# The last stage of the shipped `default`: renders, balanced by real panes that show no trace or nothing but their frame.
base: rendered
splits: {train: 5, extra: 2, buses: 1}
glass_repeats: 3
augmentation:
  new_view_behind: 0.15
  spotless_panes: 0.4
  veiled_panes: 0.2
  drawn_wall: 0.06
  drawn_railing: 0.04
  mosaic: 0.2
  lettering: 0.1
epochs: 3
batch_size: 16
learning_rate: 0.0003
warmup_steps: 50
fixed_norms: true
iou_slack: 0.01
back_to_start: 0.5
calibrate: false  # the start already is
seed: 4
