# Twelve small datasets, each from a family of its own.
extends: ucr
protocol: {kind: pooled}
datasets:
  - path: ../../runs/ucr
    only: [ArrowHead, Beef, BirdChicken, CBF, Chinatown, DiatomSizeReduction, GunPoint, ItalyPowerDemand, Meat, Plane,
           PowerCons, ToeSegmentation1]
    noise: [0, 0.25, 0.5, 1, 2]
methods:
  dba: null  # on noisy series, these two often run for all 300 rounds
  mba: null
  chronos:
  catch22: {params: {scale_features: true}}
