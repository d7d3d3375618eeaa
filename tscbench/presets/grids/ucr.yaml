# The standard baselines on the UCR archive, at the settings of Holder and Bagnall's "Rock the KASBA":
# z-normalised series, the archive's own split, and for k-means and k-medoids one k-means++ start and no window.
# Extend it with your own method, and with `datasets` if you have a copy; otherwise aeon downloads these.
seed: 0
protocol: {kind: train-test}
preprocess: {normalise: true}
methods:
  euclidean_kmeans:
    estimator: kmeans
    params: {distance: euclidean, init: kmeans++, n_init: 1}
  dba:
    estimator: kmeans
    params: {distance: dtw, init: kmeans++, n_init: 1}
  mba:
    estimator: kmeans
    params: {distance: msm, init: kmeans++, n_init: 1}
  pam_msm:
    estimator: kmedoids
    params: {distance: msm, init: kmeans++, n_init: 1}
  pam_twe:
    estimator: kmedoids
    params: {distance: twe, init: kmeans++, n_init: 1}
  kshape:
  kasba:
  r_clustering:
  auto:
# A copy of the whole archive also has these, whose series have missing values or differ in length.
leave_out: [
  AllGestureWiimoteX, AllGestureWiimoteY, AllGestureWiimoteZ, DodgerLoopDay, DodgerLoopGame, DodgerLoopWeekend,
  GestureMidAirD1, GestureMidAirD2, GestureMidAirD3, GesturePebbleZ1, GesturePebbleZ2, MelbournePedestrian, PLAID,
  PickupGestureWiimoteZ, ShakeGestureWiimoteZ]
datasets:
  - name: [
      ACSF1, Adiac, ArrowHead, BME, Beef, BeetleFly, BirdChicken, CBF, Car, Chinatown, ChlorineConcentration,
      CinCECGTorso, Coffee, Computers, CricketX, CricketY, CricketZ, Crop, DiatomSizeReduction,
      DistalPhalanxOutlineAgeGroup, DistalPhalanxOutlineCorrect, DistalPhalanxTW, ECG200, ECG5000, ECGFiveDays,
      EOGHorizontalSignal, EOGVerticalSignal, Earthquakes, ElectricDevices, EthanolLevel, FaceAll, FaceFour,
      FacesUCR, FiftyWords, Fish, FordA, FordB, FreezerRegularTrain, FreezerSmallTrain, GunPoint, GunPointAgeSpan,
      GunPointMaleVersusFemale, GunPointOldVersusYoung, Ham, HandOutlines, Haptics, Herring, HouseTwenty,
      InlineSkate, InsectEPGRegularTrain, InsectEPGSmallTrain, InsectWingbeatSound, ItalyPowerDemand,
      LargeKitchenAppliances, Lightning2, Lightning7, Mallat, Meat, MedicalImages, MiddlePhalanxOutlineAgeGroup,
      MiddlePhalanxOutlineCorrect, MiddlePhalanxTW, MixedShapesRegularTrain, MixedShapesSmallTrain, MoteStrain,
      NonInvasiveFetalECGThorax1, NonInvasiveFetalECGThorax2, OSULeaf, OliveOil, PhalangesOutlinesCorrect, Phoneme,
      PigAirwayPressure, PigArtPressure, PigCVP, Plane, PowerCons, ProximalPhalanxOutlineAgeGroup,
      ProximalPhalanxOutlineCorrect, ProximalPhalanxTW, RefrigerationDevices, Rock, ScreenType, SemgHandGenderCh2,
      SemgHandMovementCh2, SemgHandSubjectCh2, ShapeletSim, ShapesAll, SmallKitchenAppliances, SmoothSubspace,
      SonyAIBORobotSurface1, SonyAIBORobotSurface2, StarLightCurves, Strawberry, SwedishLeaf, Symbols,
      SyntheticControl, ToeSegmentation1, ToeSegmentation2, Trace, TwoLeadECG, TwoPatterns, UMD,
      UWaveGestureLibraryAll, UWaveGestureLibraryX, UWaveGestureLibraryY, UWaveGestureLibraryZ, Wafer, Wine,
      WordSynonyms, Worms, WormsTwoClass, Yoga]
