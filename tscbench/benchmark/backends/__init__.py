"""Back ends that distribute tasks to workers: local threads, Dask and SLURM."""
