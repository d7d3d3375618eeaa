# The methods that need a matrix of all distances, or many elastic barycentres.
extends: ucr128
datasets: [{path: ../../runs/ucr}]
limits: {timeout: 120}
methods:
  euclidean_kmeans: null
  kshape: null
  kasba: null
  r_clustering: null
  auto: null
  agglomerative:
  spectral:
  kernel_kmeans:
  hdbscan: {estimator: sklearn.cluster.HDBSCAN, distance: msm}
  optics: {estimator: sklearn.cluster.OPTICS, distance: msm}
  affinity_propagation: {estimator: sklearn.cluster.AffinityPropagation}
# The datasets on which the number of pairs to compare, times the squared length, exceeds 10¹¹.
leave_out: [
  CinCECGTorso, Crop, EOGHorizontalSignal, EOGVerticalSignal, ElectricDevices, EthanolLevel, FordA, FordB,
  HandOutlines, InlineSkate, LargeKitchenAppliances, Mallat, MixedShapesRegularTrain, MixedShapesSmallTrain,
  NonInvasiveFetalECGThorax1, NonInvasiveFetalECGThorax2, PLAID, Phoneme, PigAirwayPressure, PigArtPressure, PigCVP,
  RefrigerationDevices, ScreenType, SemgHandGenderCh2, SemgHandMovementCh2, SemgHandSubjectCh2, ShapesAll,
  SmallKitchenAppliances, StarLightCurves, UWaveGestureLibraryAll, UWaveGestureLibraryX, UWaveGestureLibraryY,
  UWaveGestureLibraryZ, Wafer, Yoga]
