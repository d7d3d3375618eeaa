"""Time tscbench and its peers, and print docs/performance.md's tables as Markdown.

A section is a module with a `TITLE` and a generator `measure(smoke)` of Markdown blocks. With `smoke`, it
uses tiny inputs, so its figures mean nothing. A tool is a module with a `main()` and its own arguments.
"""

import argparse
import os
import sys
import time
import traceback
import warnings
from importlib import import_module
from importlib.metadata import version

SECTIONS = (
    *("grid", "distances", "wide", "clusterers", "shapes", "threads", "methods", "networks"),
    *("reading", "commands", "startup", "harness"),
)
TOOLS = ("agreement", "autoencoder_agreement", "scale")


def main() -> None:
    for library in ("OMP", "OPENBLAS", "MKL", "NUMBA"):
        os.environ[f"{library}_NUM_THREADS"] = "1"  # before NumPy is imported
    warnings.simplefilter("ignore")
    if sys.argv[1:] and sys.argv[1] in TOOLS:
        import_module(f"experiments.bench.{sys.argv.pop(1)}").main()
        return
    parser = argparse.ArgumentParser(description=__doc__, epilog=f"Tools, run by name: {', '.join(TOOLS)}.")
    parser.add_argument("sections", nargs="*", choices=SECTIONS, help="Default: all.")
    parser.add_argument("--smoke", action="store_true", help="Only check that each section runs.")
    arguments = parser.parse_args()
    print(describe_machine())
    failed = [name for name in arguments.sections or SECTIONS if not print_section(name, arguments.smoke)]
    if failed:
        sys.exit(f"These sections failed: {', '.join(failed)}")


def describe_machine() -> str:
    from llvmlite.binding import get_host_cpu_name

    from tscbench.utils.hardware import count_available_cores

    return (
        f"Measured on {count_available_cores()} cores of a {get_host_cpu_name()} processor, with tscbench "
        f"{version('tscbench')}, aeon {version('aeon')} and Python {sys.version.split()[0]}."
    )


def print_section(name: str, smoke: bool) -> bool:
    """Print a section's tables as they finish. Return whether it succeeded; a failure stops no other."""
    start_time = time.perf_counter()
    try:
        section = import_module(f"experiments.bench.{name}")
        print(f"\n## {section.TITLE} (`{name}`)")
        for block in section.measure(smoke):
            print(f"\n{block}", flush=True)
    except Exception:
        traceback.print_exc()
        return False
    print(f"{name} took {time.perf_counter() - start_time:.0f} s", file=sys.stderr)
    return True


if __name__ == "__main__":
    main()
