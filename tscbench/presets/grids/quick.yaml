# All six families on four of the study's datasets, in a few minutes. It needs the extra 'deep'.
# The networks are narrower and far less trained than the study's, so this shows the tool, not their best.
name: quick
seed: 123
datasets:
  - suite: paper
    only: [k3-noise02, k3-noise10, k5-noise02, k5-noise10]
protocol: {kind: kfold, folds: 3}
methods:
  kmeans:
    params: {n_init: 3, max_iter: 30, averaging_method: mean, distance_params: {window: 0.02}}
    grid: {distance: [dtw, msm]}
  kmedoids:
    grid: {method: [alternate, pam], distance: [dtw, euclidean, shift_scale]}
  catch22:
    grid: {catch24: [true, false]}
  tsfresh:
    params: {default_fc_parameters: minimal}
  aefcn:
    params: {n_layers: 2, n_filters: [16, 16], kernel_size: [3, 3], latent_space_dim: 32}
    grid: {n_epochs: [5, 10]}
  aeresnet:
    params: {n_residual_blocks: 1, kernel_size: [3, 3, 3], n_filters: 16}
    grid: {n_epochs: [5, 10]}
