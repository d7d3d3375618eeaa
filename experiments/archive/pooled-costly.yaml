extends: train-test-costly.yaml
protocol: {kind: pooled}
# The same rule, with this protocol's number of pairs.
leave_out: [
  ChlorineConcentration, CinCECGTorso, Crop, ECG5000, EOGHorizontalSignal, EOGVerticalSignal, ElectricDevices,
  EthanolLevel, FordA, FordB, FreezerRegularTrain, FreezerSmallTrain, HandOutlines, Haptics, InlineSkate,
  InsectWingbeatSound, LargeKitchenAppliances, Mallat, MixedShapesRegularTrain, MixedShapesSmallTrain,
  NonInvasiveFetalECGThorax1, NonInvasiveFetalECGThorax2, PLAID, Phoneme, PigAirwayPressure, PigArtPressure, PigCVP,
  RefrigerationDevices, ScreenType, SemgHandGenderCh2, SemgHandMovementCh2, SemgHandSubjectCh2, ShapesAll,
  SmallKitchenAppliances, StarLightCurves, TwoPatterns, UWaveGestureLibraryAll, UWaveGestureLibraryX,
  UWaveGestureLibraryY, UWaveGestureLibraryZ, Wafer, Yoga]
