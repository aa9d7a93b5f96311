# GBRNet: salient objects, on MSRA-B and MSRA10K. docs/papers.md says which values are our choice.
network:
  architecture: gbrnet
  backbone: vgg16.tv_in1k
  input_size: [512, 512]
splits: {MSRA-B: 1, MSRA10K_Imgs_GT: 1}
soft_masks: true
epochs: 15
batch_size: 10
learning_rate: 0.0026  # the paper's 1e-8 is for a sum over 512×512 pixels, and our loss is a mean
rate_step: 7500
warmup_steps: 50
max_gradient_norm: 10  # VGG has no batch norm to keep the first steps in bounds
