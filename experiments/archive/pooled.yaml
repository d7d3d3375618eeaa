extends: train-test.yaml
protocol: {kind: pooled}
