"""The compile cache returns only code that matches the signature and the current source."""

import ast
import importlib
import os
import subprocess
import sys
import threading
from pathlib import Path

import numba
import pytest

import tscbench
from tscbench.utils import compilation

KERNEL_SOURCE = """
from toy.step import step
from tscbench.utils.compilation import compiled

@compiled(nogil=True)
def kernel(x):
    return step(x)
"""
STEP_SOURCE = """
from numba import njit

SIZE = 1

@njit
def step(x):
    return x + SIZE
"""


@pytest.fixture
def toy_package(tmp_path, monkeypatch):
    directory = tmp_path / "toy"
    directory.mkdir()
    for name, source in {"__init__": "", "kernel": KERNEL_SOURCE, "step": STEP_SOURCE}.items():
        (directory / f"{name}.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield directory
    unload_toy_package()


def unload_toy_package():
    compilation._hash_kernel_sources.cache_clear()
    for name in [name for name in sys.modules if name.partition(".")[0] == "toy"]:
        del sys.modules[name]


def reimport_kernel():
    """Import the kernel as a new process would."""
    unload_toy_package()
    return importlib.import_module("toy.kernel").kernel


def test_compiled_after_edit_to_callee_recompiles(toy_package):
    assert reimport_kernel()(1) == 2
    (toy_package / "step.py").write_text(STEP_SOURCE.replace("SIZE = 1", "SIZE = 5"))
    assert reimport_kernel()(1) == 6


def test_compiled_after_unrelated_edit_hits_cache(toy_package):
    assert reimport_kernel()(1) == 2
    (toy_package / "__init__.py").write_text("TITLE = 'no kernel uses this'")
    kernel = reimport_kernel()
    assert kernel(1) == 2
    assert sum(kernel.stats.cache_hits.values()) == 1


def test_compiled_imported_before_edit_is_not_cached_as_new_source(toy_package):
    old_kernel = reimport_kernel()
    (toy_package / "step.py").write_text(STEP_SOURCE.replace("SIZE = 1", "SIZE = 5"))
    assert old_kernel(1) == 2
    assert reimport_kernel()(1) == 6


def test_compiled_with_jit_disabled_imports_and_raises_on_call(toy_package, monkeypatch):
    monkeypatch.setattr(numba.config, "DISABLE_JIT", True)
    kernel = reimport_kernel()
    with pytest.raises(tscbench.InputError, match="unset NUMBA_DISABLE_JIT"):
        kernel(1)


def test_kernel_cache_concurrent_saves_do_not_swap_entries(toy_package):
    cache = reimport_kernel()._cache._cache_file
    barrier = threading.Barrier(2)

    def make_key(name, index):
        return (name, index), "processor", "bytecode"

    def save_entries(name):
        for index in range(100):
            barrier.wait()
            cache.save(make_key(name, index), name)

    threads = [threading.Thread(target=save_entries, args=(name,)) for name in ("dtw", "erp")]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    for name in ("dtw", "erp"):
        assert {cache.load(make_key(name, index)) for index in range(100)} == {name}


def test_find_kernel_sources_covers_every_name_that_kernels_import():
    root = Path(tscbench.__file__).parents[1]
    kernel_count, untracked = 0, []
    for path in compilation.find_kernel_sources(root / "tscbench"):
        tracked_paths = compilation.find_kernel_sources(path.parent)
        statements = ast.parse(path.read_bytes()).body
        origins = {
            alias.asname or alias.name: root.joinpath(*node.module.split("."))
            for node in statements
            if isinstance(node, ast.ImportFrom) and node.module.startswith("tscbench")
            for alias in node.names
        }
        for function in statements:
            decorators = map(ast.unparse, getattr(function, "decorator_list", []))
            if not any(decorator.startswith(("compiled", "inline")) for decorator in decorators):
                continue
            kernel_count += 1
            names = {
                node.id for line in function.body for node in ast.walk(line) if isinstance(node, ast.Name)
            }
            untracked += [
                f"{path.name}: {function.name} uses {name}"
                for name in names & origins.keys()
                if {origins[name].with_suffix(".py"), origins[name] / f"{name}.py"}.isdisjoint(tracked_paths)
            ]
    assert kernel_count > 20
    assert untracked == []


@pytest.mark.slow
def test_ensure_cache_directory_read_only_install_and_home_uses_temporary_directory(toy_package, tmp_path):
    # Regular files block the directories' creation, since permissions do not apply to root.
    (toy_package / "__pycache__").touch()
    (tmp_path / "home").touch()
    (tmp_path / "temporary").mkdir()
    (toy_package / "step.py").write_text(STEP_SOURCE.replace("@njit", "@njit(cache=True)"))
    script = (
        "import numba, importlib.util; from tscbench.utils import compilation;"
        "compilation.find_spec = lambda name: importlib.util.find_spec('toy');"
        "compilation.ensure_cache_directory(); from toy.kernel import kernel; print(kernel(1))"
    )
    environment = {key: value for key, value in os.environ.items() if "CACHE" not in key} | {
        "HOME": str(tmp_path / "home"),
        "TMPDIR": str(tmp_path / "temporary"),
        "PYTHONPATH": os.pathsep.join(sys.path),
    }
    process = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)
    assert process.stdout == "2\n", process.stderr
    assert not list((tmp_path / "temporary").iterdir())


@pytest.mark.slow
def test_compiled_in_concurrent_processes_compiles_once(toy_package):
    # Each process waits for a line on stdin, so that both call the kernel at the same time.
    script = (
        "from toy.kernel import kernel; print(flush=True); input();"
        "kernel(1); print(len(kernel.stats.cache_misses))"
    )
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    processes = [subprocess.Popen([sys.executable, "-c", script], env=environment, **pipes) for _ in range(2)]
    for process in processes:
        process.stdout.readline()
    for process in processes:
        process.stdin.write(b"\n")
        process.stdin.flush()
    assert sorted(int(process.communicate()[0]) for process in processes) == [0, 1]
