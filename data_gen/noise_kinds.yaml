# Does the kind of noise matter, at equal power? 5 kinds × 4 levels = 20 datasets.
prefix: kinds
params: {classes: 4}
grid:
  noise: [1, 2, 5, 10]
  noise_kind: [gaussian, uniform, student_t, autocorrelated, spikes]
