# run/ was written from this grid by version 0.2.0, in store format 3. Do not regenerate it.
datasets:
  - {path: pumps.csv, id: id, label: state, group: machine}
protocol: {folds: 2}
methods:
  kmedoids: {params: {distance: euclidean}}
  mine: {estimator: "mine.py:SignClusterer", grid: {index: [0, 999]}}
