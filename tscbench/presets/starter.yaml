# A first grid that finishes in minutes. Edit it and run again: only the new cells are computed.
# `tscbench methods` lists every method and parameter; `tscbench run --dry-run` estimates the time.
name: starter
seed: $seed

datasets:
  - path: $directory
    # Delete the next line to run every dataset in the directory.
    only: $only

protocol: {kind: kfold, folds: 5}

methods:
  kmeans:
    # `params` are fixed, and `grid` is searched.
    params: {n_init: 3, max_iter: 30, averaging_method: mean, distance_params: {window: 0.02}}
    grid: {distance: [euclidean, dtw]}
  kmedoids:
    grid:
      - {method: [alternate, pam], distance: [euclidean, shift_scale]}
      - {method: [alternate, pam], distance: [dtw, msm], distance_params: [{window: 0.02}]}
  catch22: {}
  tsfresh:
    params: {default_fc_parameters: minimal}
  # The autoencoders need the extra 'deep', and about half a second an epoch on a CPU.
  # aefcn:
  #   params: {n_layers: 2, n_filters: [64, 64], kernel_size: [3, 3], n_epochs: 20}
  # Any scikit-learn or aeon clusterer, or a class in a .py file beside this one:
  # ward:
  #   estimator: sklearn.cluster.AgglomerativeClustering
