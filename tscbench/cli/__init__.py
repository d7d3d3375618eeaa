"""The command line. Each command defers its heavy imports, so that --help starts quickly."""

import gc
import signal
import sys
from typing import Annotated

import typer

from tscbench.cli import benchmark, inspect_file, maintenance, methods, report, unlabelled
from tscbench.errors import InputError

app = typer.Typer(
    help="Which time series clustering method works, under how much noise, at what cost.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for _command in (
    benchmark.generate,
    benchmark.run,
    report.report,
    report.export,
    maintenance.verify,
    methods.methods,
    inspect_file.inspect,
    unlabelled.cluster,
    unlabelled.anomalies,
    maintenance.clear_cache,
):
    app.command()(_command)


def _print_version(is_requested: bool) -> None:
    if is_requested:
        from importlib.metadata import version

        print(f"tscbench {version('tscbench')}")
        raise typer.Exit


@app.callback()
def _declare_global_options(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    # Batch systems stop a job with SIGTERM, and a script's background job starts with SIGINT ignored.
    for signal_number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(signal_number, signal.default_int_handler)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    gc.set_threshold(200_000)  # garbage collection during imports takes a fifth of a short command's time
    try:
        app(prog_name="tscbench")
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
    except OSError as error:
        location = f"{error.filename}: " if error.filename else ""
        print(f"error: {location}{error.strerror or error}", file=sys.stderr)
        sys.exit(2)
    finally:
        gc.freeze()  # skips the collection at exit
