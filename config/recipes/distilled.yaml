# The first stage of the shipped `default`: also learns from further photos, whose masks `glass label --model large` drew.
base: default
splits: {train: 5, extra: 2, buses: 1}
epochs: 21
backbone_rate_factor: 0.006
warmup_steps: 200
