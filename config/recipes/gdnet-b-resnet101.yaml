# GDNet-B on ResNet-101.
base: paper
network: {backbone: resnet101.tv_in1k}
