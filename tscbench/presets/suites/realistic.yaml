# Series that are out of step, as measured ones are. Each map changes one factor from the same base.
prefix: realistic
params:
  shapes: [pwm, sin, sawtooth, inverted_sawtooth]
  length: 256
  size: 160
  cycles: 4
  noise: 1.5
  phase: 0.25
grid:
  - noise: [1, 1.5, 2, 3]
  - phase: [0, 0.5, 0.75, 1]
  - warping: [0.2, 0.4, 0.8]
  - frequency_jitter: [0.05, 0.1, 0.2]
  - amplitude_jitter: [0.4, 0.8]
  - noise_kind: [uniform, student_t, autocorrelated, spikes]
  - imbalance: [2, 5]
  - trend: [3, 6]
