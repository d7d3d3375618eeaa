# run/ was written from this grid by version 0.1.0 (commit 4b40047). Never write it again.
datasets: [waves.npz]
protocol: {folds: 2}
methods:
  kmedoids: {params: {distance: euclidean}}
  kmeans: {params: {distance: euclidean}}
  kshape: {params: {n_init: 1}}
  catch22:
  rocket: {params: {n_kernels: 10}}
  mine: {estimator: sklearn.cluster.KMeans}
