# GDNet-B on SENet-154.
base: paper
network: {backbone: senet154.gluon_in1k}
