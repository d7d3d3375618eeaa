# A SUBSET of the study, sized for one core: 12 of its 82 datasets, 3 folds for its 10, at most 40 epochs for
# its 500 to 5,000, and the cheaper configurations. The classical families run on the same folds.
name: subset
seed: 123
datasets:
  - suite: paper
    only: ["k[246]-noise05", "k[246]-noise[135]0"]
protocol: {kind: kfold, folds: 3}
methods:
  aefcn:
    params: {n_layers: 2, n_filters: [64, 64], kernel_size: [3, 3], latent_space_dim: 128}
    grid: {n_epochs: [10, 40]}
  aeresnet:
    params: {n_conv_per_residual_block: 3, kernel_size: [3, 3, 3], n_filters: 64, n_residual_blocks: 2}
    grid: {n_epochs: [5, 10]}
  kmeans:
    params: {n_init: 10, max_iter: 100, averaging_method: mean, distance_params: {window: 0.02}}
    grid: {distance: [msm, dtw, edr, erp]}
  kmedoids:
    params: {n_init: 10, method: pam}
    grid: {distance: [dtw, euclidean, shift_scale]}
  catch22:
  tsfresh:
    grid: {default_fc_parameters: [minimal, efficient]}
  rocket:
    params: {n_kernels: 1000}
  weasel:
    params: {window_inc: 8, alphabet_size: 4}
  catch22_classifier:
    params: {n_estimators: 100}
  tsfresh_classifier:
    grid: {default_fc_parameters: [minimal, efficient]}
  time_series_forest:
    params: {n_estimators: 100}
  cnn:
    params: {n_epochs: 100}
  naive:
    grid: {strategy: [uniform, stratified]}
