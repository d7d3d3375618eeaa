"""The numba kernels. Compiled code here uses no function or constant from outside this package."""
