# GDNet-B without BFE: its forerunner, and the base of the other ablations.
base: paper
network: {bfe: false}
