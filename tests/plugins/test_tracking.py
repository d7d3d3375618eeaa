"""A result belongs to the code, files and seed that produced it."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest
from helpers.grids import save_waves, write_grid

import tscbench
from tscbench.benchmark.grid.expansion import expand_methods
from tscbench.benchmark.grid.schema import load_grid
from tscbench.benchmark.worker.protocol import FitTask, Limits, TaskInput
from tscbench.benchmark.worker.supervisor import WorkerPool
from tscbench.results.store import open_store
from tscbench.utils.dependencies import is_unchanged

pytestmark = pytest.mark.slow

# Each file supplies a term of the threshold, by the route that its code shows.
ROUTES = {
    "lib/h.py": "from lib import h; threshold += h.VALUE",
    "neighbour.py": "threshold += importlib.import_module('neigh' + 'bour').VALUE",
    "../far/away.py": "sys.path.insert(0, HERE + '/../far'); import away; threshold += away.VALUE",
    "settings.py": "threshold += runpy.run_path(HERE + '/set' + 'tings.py')['VALUE']",
    "mypkg/util.py": "from .util import VALUE; threshold += VALUE",
    "cfg.json": "threshold += json.load(open(HERE + '/cfg.json'))",
    "../conf/more.txt": "threshold += float(np.loadtxt(HERE + '/../conf/more.txt'))",
    ".secret": "threshold += sum(float(open(name).read()) for name in glob.glob(HERE + '/.secret'))",
}
ESTIMATOR = """
import glob, importlib, json, os, runpy, sys
import joblib, numpy as np
HERE = os.path.dirname(__file__).removesuffix("/mypkg")
class Mine:
    def fit_predict(self, X):
        threshold = 0
        {body}
        return X[:, 3] > threshold
"""
SCRIPT = """
import sys, numba, tscbench
import helper
@numba.njit
def scale():
    return 1
def distance(x, y):
    return abs(x - y)[0, : helper.LENGTH].sum() * scale()
methods = {"mine": {"estimator": "kmedoids", "params": {"distance": distance}}}
grid = {"datasets": "waves.npz", "protocol": {"kind": "pooled"}, "methods": methods}
folds = tscbench.run(grid, out="run", jobs=1)
print(round(folds["ari"][0], 2), folds["shared_s"][0])
"""
THRESHOLD = 0


def write_file(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def write_value(path, value):
    write_file(path, f"VALUE = {value}" if path.suffix == ".py" else str(value))


def run_grid(grid, run_directory):
    folds = tscbench.run(grid, out=run_directory, jobs=1)
    assert folds["status"].eq("ok").all(), folds["error"].tolist()
    return folds.groupby("method")[["clusters_found", "fit_s"]].max()


def test_run_tracks_every_opened_file_and_repeats_from_source(tmp_path):
    home, run_directory = tmp_path / "home", tmp_path / "run"
    for name in ROUTES:
        write_value(home / name, 0)
    statements = [
        *ROUTES.values(),
        "open(HERE + '/fits.log', 'a').write('x'); open(HERE + '/fits.log').read()",
    ]
    write_file(home / "mypkg/estimator.py", ESTIMATOR.format(body="\n        ".join(statements)))
    write_file(home / "unrelated.py", ESTIMATOR.format(body=""))
    grid = write_grid(
        home, "{mine: {estimator: mypkg.estimator.Mine}, other: {estimator: 'unrelated.py:Mine'}}"
    )

    first = run_grid(grid, run_directory)
    assert first["clusters_found"].to_dict() == {"mine": 2, "other": 2}
    with open_store(run_directory) as store:
        dependencies = store.read_method_dependencies()["mine"]
    files = {(home / dependency.path).resolve(): dependency for dependency in dependencies if dependency.path}
    assert files.keys() == {(home / name).resolve() for name in [*ROUTES, "mypkg/estimator.py"]}
    assert {dependency.name for dependency in dependencies if not dependency.path} == {"joblib"}
    for name in ROUTES:
        dependency = files[(home / name).resolve()]
        assert is_unchanged(dependency, home, [home])
        write_value(home / name, 1)
        assert not is_unchanged(dependency, home, [home])

    edited = run_grid(grid, run_directory)
    assert edited["clusters_found"].to_dict() == {"mine": 1, "other": 2}
    assert edited["fit_s"]["other"] == first["fit_s"]["other"]
    assert not list(run_directory.glob("source/**/.secret"))

    for directory in (home / "lib", home / "mypkg", tmp_path / "far", tmp_path / "conf"):
        shutil.rmtree(directory)
    for path in (*home.glob("*.py"), home / "cfg.json"):
        path.unlink()
    repeated = run_grid(run_directory / "source/grid.yaml", tmp_path / "repeated")
    assert repeated["clusters_found"].equals(edited["clusters_found"])


def test_run_with_script_function_recomputes_only_after_its_helper_changes(tmp_path):
    save_waves(tmp_path / "waves.npz")
    write_file(tmp_path / "script.py", SCRIPT)

    def run_script(length):
        write_file(tmp_path / "helper.py", f"LENGTH = {length:2}")  # the same size, to defeat Python's cache
        return subprocess.check_output([sys.executable, "script.py"], cwd=tmp_path, text=True).split()

    first = run_script(30)
    assert first[0] == "1.0"
    assert run_script(30) == first
    assert run_script(0)[0] == "0.0"


def test_run_with_notebook_class_follows_its_globals_and_leaves_it_intact(tmp_path, monkeypatch):
    class Mine:  # local, so pickled by value as a notebook's class is
        def fit_predict(self, X):
            return X[:, 3] > THRESHOLD

    save_waves(tmp_path / "waves.npz")
    monkeypatch.chdir(tmp_path)
    grid = {"datasets": "waves.npz", "protocol": {"folds": 2}, "methods": {"mine": {"estimator": Mine}}}
    assert run_grid(grid, "run")["clusters_found"].item() == 2
    assert Mine.fit_predict.__globals__ is globals()
    monkeypatch.setitem(globals(), "THRESHOLD", 9)
    assert run_grid(grid, "run")["clusters_found"].item() == 1
    assert run_grid("run/source/grid.yaml", "repeated")["clusters_found"].item() == 1


def test_run_with_equal_files_in_two_directories_keeps_them_apart(tmp_path):
    for name, value in (("old", 9), ("new", 0)):
        write_file(tmp_path / name / "m.py", ESTIMATOR.format(body="import util; threshold = util.VALUE"))
        write_value(tmp_path / name / "util.py", value)
        write_grid(tmp_path / name, f"{{{name}: {{estimator: 'm.py:Mine'}}}}")
    grid = tmp_path / "new/grid.yaml"
    grid.write_text(grid.read_text() + "extends: ../old/grid.yaml")
    assert run_grid(grid, tmp_path / "run")["clusters_found"].to_dict() == {"new": 2, "old": 1}
    assert (tmp_path / "run/source/old/util.py").read_text() == "VALUE = 9"
    assert (tmp_path / "run/source/new/util.py").read_text() == "VALUE = 0"


def test_run_loads_user_code_only_in_workers_and_seeds_it_per_cell(tmp_path):
    # The file's name collides with a module that every process has imported.
    write_file(
        tmp_path / "random.py",
        """
import os, numpy as np
from dataclasses import dataclass
from tscbench.representations.base import Representation
with open(os.path.dirname(__file__) + "/importers", "a") as log:
    print(os.getpid(), file=log)

@dataclass(frozen=True)
class FirstValues(Representation):
    def transform(self, X):
        return X[:, 0, :2]

class Mine:
    def __init__(self, random_state, n_jobs=4):
        self.details_ = {"draw": np.random.rand(), "n_jobs": n_jobs}
    def shared_stage(self):
        return FirstValues(), self
    def fit_predict(self, X):
        self.details_["width"] = X.shape[1]
        return X[:, 0] > 0
""",
    )
    grid = write_grid(tmp_path, "{mine: {estimator: 'random.py:Mine', grid: {random_state: [0, 1]}}}")
    folds = tscbench.run(grid, out=tmp_path / "run", jobs=1)
    assert folds["status"].eq("ok").all(), folds["error"].tolist()
    details = [json.loads(text) for text in folds["details"]]
    assert [cell["draw"] for cell in details] == [np.random.RandomState(seed).rand() for seed in (0, 0, 1, 1)]
    assert {cell["n_jobs"] for cell in details} == {1}
    assert {cell["width"] for cell in details} == {2}
    assert str(os.getpid()) not in (tmp_path / "importers").read_text().split()


@pytest.mark.parametrize("change", ["edited", "deleted"])
def test_worker_uses_snapshot_when_files_change_after_planning(tmp_path, change):
    write_file(tmp_path / "mine.py", ESTIMATOR.format(body=f"{ROUTES['lib/h.py']}; {ROUTES['cfg.json']}"))
    for name in ("lib/h.py", "cfg.json"):
        write_value(tmp_path / name, 0)
    grid = write_grid(tmp_path, "{mine: {estimator: 'mine.py:Mine'}}")
    (configuration,) = expand_methods(load_grid(grid), "fast", False)
    write_value(tmp_path / "lib/h.py", 9)
    if change == "deleted":
        shutil.rmtree(tmp_path)
    rows, data = np.arange(4), TaskInput("data", np.array([-1.0, 1, -1, 1]).repeat(5).reshape(4, 1, 5))
    task = FitTask(configuration.method, "fast", {}, 2, 0, rows, rows, code=configuration.code)
    with closing(WorkerPool()) as pool:
        (outcome,) = pool.run_task(task, data, Limits())
    assert outcome.labels.tolist() == [0, 1, 0, 1]
    assert {dependency.path for dependency in outcome.code} - {""} == {"mine.py", "lib/h.py", "cfg.json"}
