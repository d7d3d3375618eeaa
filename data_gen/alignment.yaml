# When do elastic distances pay? Shifts against warps: 4 × 3 = 12 datasets.
prefix: alignment
params:
  shapes: [square, sin, sawtooth, bump]
  length: 256
  size: 120
  cycles: 3
  noise: 1
grid:
  phase: [0, 0.25, 0.5, 1]
  warping: [0, 0.4, 0.8]
