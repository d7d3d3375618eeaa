# All 82 datasets: the `classical` preset, with the fast modern clusterers and a guesser beside it.
name: full
seed: 123
datasets:
  - suite: paper
protocol: {kind: kfold, folds: 10}
methods:
  kmeans:
    params: {n_init: 10, averaging_method: mean, distance_params: {window: 0.02}}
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
  denoised_kmeans:
  auto:
  annealing:
  r_clustering:
  naive:
    grid: {strategy: [uniform, stratified]}
