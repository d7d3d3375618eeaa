"""k-means on the Fourier or wavelet coefficients whose variance exceeds the noise floor."""
