# How does cost grow? Each map is crossed on its own, so size and length vary one at a time: 7 datasets.
prefix: scaling
params: {classes: 3, noise: 5}
grid:
  - size: [200, 500, 1000, 2000]
  - length: [2000, 5000, 10000]
