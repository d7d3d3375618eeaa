"""Experiments on the UCR archive: python -m experiments.archive PART [ARGUMENT]...

Each part is a module with a `main()`, and `PART --help` gives its arguments.
"""

import sys
from importlib import import_module

PARTS = ("leaderboard", "networks", "annealing", "anomalies", "own_quality", "own_limits", "choose_k")

if len(sys.argv) < 2 or sys.argv[1] not in PARTS:
    sys.exit(f"{__doc__}\nThe parts: {', '.join(PARTS)}. `make archive` makes the leaderboard's runs.")
import_module(f"experiments.archive.{sys.argv.pop(1)}").main()
