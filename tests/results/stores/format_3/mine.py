class SignClusterer:
    """Split the series by the sign of the value at `index`. An index past the end fails the cell."""

    def __init__(self, index=0):
        self.index = index

    def fit(self, X):
        self.labels_ = self.predict(X)
        return self

    def predict(self, X):
        return (X[:, self.index] > 0).astype(int)
