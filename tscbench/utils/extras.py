"""The optional dependency groups, and the error for a missing one."""

from importlib.util import find_spec

from tscbench.errors import InputError

_EXTRA_MODULES = {
    "deep": "torch",
    "aeon-deep": "tensorflow",
    "pycatch22": "pycatch22",
    "cluster": "dask_jobqueue",
    "chronos": "chronos",
    "qubo": "dwave",
}


def has_extra(extra: str | None) -> bool:
    return extra is None or find_spec(_EXTRA_MODULES[extra]) is not None


def check_extra(extra: str | None, feature: str) -> None:
    """Raise InputError if `extra` is not installed. `feature` names what needs it, in the message."""
    if not has_extra(extra):
        raise InputError(
            f"{feature} needs {_EXTRA_MODULES[str(extra)]}, from the extra '{extra}'; "
            f"in tscbench's source directory run: pip install '.[{extra}]'"
        )
