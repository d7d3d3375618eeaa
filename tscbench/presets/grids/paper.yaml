# The study's whole grid as its text gives it, with the supervised benchmark.
# The networks make this a job for a GPU or a cluster. It needs the extras 'deep' and 'aeon-deep'.
name: paper
seed: 123
datasets:
  - suite: paper
protocol: {kind: kfold, folds: 10}
methods:
  kmeans:
    params: {n_init: 10, averaging_method: mean, distance_params: {window: 0.2}}
    grid: {max_iter: [100, 200], distance: [msm, dtw, edr, lcss, erp]}
  kmedoids:
    params: {n_init: 10}
    grid:
      method: [alternate, pam]
      max_iter: [300, 500]
      distance: [msm, dtw, edr, lcss, erp, euclidean, shift_scale]
  catch22:
    grid:
      catch24: [true, false]
      features:
        - all
        - [DN_HistogramMode_5, CO_f1ecac, SB_BinaryStats_mean_longstretch1]
        - [CO_trev_1_num, CO_HistogramAMI_even_2_5, SB_TransitionMatrix_3ac_sumdiagcov]
  tsfresh:
    grid: {default_fc_parameters: [minimal, efficient]}
  aefcn:
    params: {n_layers: 2, n_filters: [64, 64], kernel_size: [3, 3]}
    grid: {latent_space_dim: [32, 64, 128], n_epochs: [500, 2000, 5000]}
  aeresnet:
    params: {n_conv_per_residual_block: 3, kernel_size: [3, 3, 3], n_filters: 64}
    grid: {n_residual_blocks: [2, 5], n_epochs: [500, 2000]}
  rocket:
    grid: {n_kernels: [100, 1000, 5000, 10000]}
  weasel:
    grid: {window_inc: [2, 4, 8], alphabet_size: [2, 4, 8]}
  catch22_classifier:
    grid: {n_estimators: [50, 100, 250, 500]}
  tsfresh_classifier:
    grid: {default_fc_parameters: [minimal, efficient]}
  time_series_forest:
    grid: {n_estimators: [50, 100, 250, 500]}
  cnn:
    grid: {n_epochs: [100, 1000, 2000]}
  naive:
    grid: {strategy: [uniform, stratified]}
