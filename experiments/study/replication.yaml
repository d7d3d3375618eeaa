# The `replication` preset on every third of the study's 82 datasets, in its order: 28 in all.
name: replication
seed: 123
datasets:
  - suite: replication
    only: [
      k2-noise05, k2-noise20, k2-noise35, k2-noise50, k3-noise15, k3-noise30, k3-noise45,
      k4-noise10, k4-noise25, k4-noise40, k5-noise05, k5-noise20, k5-noise35, k5-noise50,
      k6-noise15, k6-noise30, k6-noise45, k3-noise02, k3-noise06, k3-noise09, k4-noise03,
      k4-noise07, k5-noise01, k5-noise04, k5-noise08, k6-noise02, k6-noise06, k6-noise09]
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
