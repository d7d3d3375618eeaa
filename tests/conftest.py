import os
import pkgutil
from importlib import import_module

# Before numpy loads: the suite runs on one process per core.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ[variable] = "1"

import pytest  # noqa: E402
from hypothesis import settings  # noqa: E402

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="session")
def uncompile_aeon_outer_loops():
    """Run aeon's loops over pairs as Python, since compiling them takes minutes."""
    from aeon.clustering.averaging import _ba_petitjean, _ba_subgradient, _kasba_average
    from aeon.distances import elastic

    averaging_loops = {
        _ba_petitjean: "_ba_one_iter_petitjean",
        _ba_subgradient: "_ba_one_iter_subgradient",
        _kasba_average: "_kasba_refine_one_iter",
    }
    loops = [
        (module, name) for module, loop in averaging_loops.items() for name in (loop, "_get_alignment_path")
    ]
    for module_info in pkgutil.iter_modules(elastic.__path__):
        if not module_info.ispkg:
            module = import_module(f"{elastic.__name__}.{module_info.name}")
            loops += [
                (module, name)
                for name, value in vars(module).items()
                if getattr(value, "targetoptions", {}).get("parallel")
            ]
    with pytest.MonkeyPatch.context() as patch:
        for module, name in loops:
            patch.setattr(module, name, getattr(module, name).py_func)
        yield
