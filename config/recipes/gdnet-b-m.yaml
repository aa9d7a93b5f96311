# GDNet-B-M: mirrors, on MSD.
base: paper
epochs: 200
