"""Small datasets and grids on disk, and the command line, for tests of the benchmark."""

import subprocess
import sys
import time

import numpy as np
import psutil

COMMAND = [sys.executable, "-m", "tscbench"]
COST_COLUMNS = [
    *("fit_s", "predict_s", "shared_s", "standalone_fit_s", "peak_mib"),
    *("cost_basis", "details", "implementation"),
]

# A user's method that fails as `mode` says, but only in the fold that lacks the series marked with 99.
FAULTY_METHOD_SOURCE = """
import ctypes, os, re, subprocess, sys, time
import numpy as np

class Odd:
    def __init__(self, n_clusters, random_state, mode="fine", pause=0.0, tag=0):
        self.k, self.seed, self.mode, self.pause, self.tag = n_clusters, random_state, mode, pause, tag

    def fit(self, X):
        time.sleep(self.pause)
        print("chatter")
        self.labels_ = np.random.default_rng([self.seed, self.tag]).integers(self.k, size=len(X))
        if not (X == 99).any():
            getattr(self, self.mode)()
        return self

    def fine(self): pass
    def segfault(self): ctypes.string_at(0)
    def hang(self): re.match("(a*)*b", "a" * 99)  # native code that holds the interpreter lock
    def exit(self): sys.exit(3)
    def vanish(self): os._exit(4)
    def throw(self): raise KeyError("oops")
    def short(self): self.labels_ = self.labels_[1:]
    def gaps(self): self.labels_ = self.labels_ * np.nan
    def noise(self): self.labels_[::2] = -1
    def spike(self): np.ones(200 * 2**17)
    def runaway(self): [np.ones(2**20) for _ in range(500)], time.sleep(60)
    def spawn(self): subprocess.Popen(["sleep", "600"]), time.sleep(600)
"""


def save_waves(path, seed=0, n=24, length=30, channels=1, noise=0.5):
    """Save `n` noisy sine waves in two classes, and return the series and their classes."""
    classes = np.arange(n) % 2
    waves = np.sin(np.arange(length) / 2 + 2 * classes[:, None, None])
    X = waves + noise * np.random.default_rng(seed).normal(size=(n, channels, length))
    np.savez(path, X=X, y=classes)
    return X, classes


def write_grid(directory, methods, extra="", folds=2, odd=False):
    """Write grid.yaml over the directory's .npz files. `odd` adds odd.py and the marked series."""
    if not (directory / "waves.npz").exists():
        X, y = save_waves(directory / "waves.npz")
        if odd:
            X[0, 0, 0] = 99
            np.savez(directory / "waves.npz", X=X, y=y)
            (directory / "odd.py").write_text(FAULTY_METHOD_SOURCE)
    path = directory / "grid.yaml"
    path.write_text(
        f"datasets:\n  - path: '*.npz'\nprotocol: {{folds: {folds}}}\nmethods: {methods}\n{extra}"
    )
    return path


def run_command(directory, *arguments, **options):
    return subprocess.run([*COMMAND, *arguments], cwd=directory, capture_output=True, text=True, **options)


def drop_costs(folds):
    return folds.drop(columns=COST_COLUMNS)


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"the condition was still false after {seconds} s"
        time.sleep(0.02)
    return result


def list_processes(directory):
    """Return the live processes whose working directory is `directory`."""
    return [
        process
        for process in psutil.process_iter(["cwd", "status", "cmdline"])
        if process.info["cwd"] == str(directory) and process.info["status"] != psutil.STATUS_ZOMBIE
    ]
