# The methods that run on all 128 datasets. `make archive` links runs/ucr to the archive.
extends: ucr128
datasets: [{path: ../../runs/ucr}]
limits: {cache_mib: 8192}  # holds every feature table, for the other protocol
methods:
  dba: null
  mba: null
  pam_msm: null
  pam_twe: null
  clara: {params: {n_sampling_iters: 5}}  # Kaufman and Rousseeuw's number of samples
  denoised_kmeans:
  chronos:
  catch22: {params: {scale_features: true}}
  tsfresh: {params: {scale_features: true}}
  birch: {estimator: sklearn.cluster.Birch}
  gaussian_mixture:
    estimator: sklearn.mixture.GaussianMixture
    params: {covariance_type: diag}  # many classes have fewer series than points
