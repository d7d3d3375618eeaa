"""Save a worker's coverage before each reply, since workers are killed and never run their exit handlers.

`make coverage` puts this directory on PYTHONPATH.
"""

import pickle
import sys

if "tscbench.benchmark.worker.main" in sys.orig_argv:
    import coverage

    original_dump = pickle.dump

    def save_coverage_and_dump(*arguments, **options):
        if measurement := coverage.Coverage.current():
            measurement.save()
        original_dump(*arguments, **options)

    pickle.dump = save_coverage_and_dump
