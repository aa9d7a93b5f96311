# GDNet-B-S: salient objects, on DUTS.
base: paper
network: {input_size: [320, 320]}
splits: {DUTS-TR: 1}
soft_masks: true
epochs: 150
batch_size: 10
