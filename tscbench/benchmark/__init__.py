"""Running a grid: planning its cells, computing the missing ones in workers, and storing the outcomes."""
