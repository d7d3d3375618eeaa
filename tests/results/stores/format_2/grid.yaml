# run/ was written from this grid by commit 3534dd1, in store format 2. Do not regenerate it.
datasets:
  - {path: waves.npz, noise: [0, 1]}
traits: traits.csv
protocol: {folds: 2}
methods:
  kmedoids: {params: {distance: euclidean}}
  mine: {estimator: "mine.py:SignClusterer", grid: {index: [0, 999]}}
