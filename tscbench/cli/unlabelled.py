"""The commands for data without labels: `cluster` and `anomalies`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from tscbench.cli.reading_options import add_reading_options
from tscbench.errors import InputError

Seed = Annotated[int, Option(min=0, max=2**31 - 1, help="The random seed.")]
OutputOption = Annotated[Path, Option(help="The output directory.")]


def _parse_parameter(text: str) -> tuple[str, Any]:
    """Parse KEY=VALUE, with VALUE written as in a grid file."""
    from tscbench.utils.documents import parse_yaml_value

    key, _, value = map(str.strip, text.partition("="))
    if not key or not value:
        raise InputError(f"--param takes KEY=VALUE, such as distance=dtw; got '{text}'")
    try:
        return key, parse_yaml_value(value)
    except InputError:
        raise InputError(f"--param {key}: cannot read '{value}'; write it as in a grid file") from None


@add_reading_options
def cluster(
    file: Annotated[str, Argument(help="A data file or directory.")],
    k: Annotated[str, Option("--k", help="The number of clusters, or a range to choose from.")] = "2..8",
    method: Annotated[str, Option(help="Any clusterer that `tscbench methods` lists.")] = "auto",
    param: Annotated[
        list[str] | None,
        Option(metavar="KEY=VALUE", help="A parameter of the method or of its distance. Repeatable."),
    ] = None,
    assign: Annotated[
        str | None, Option(metavar="FILE", help="New series to assign to the same clusters.")
    ] = None,
    normalise: Annotated[
        bool | None,
        Option(
            help="Compare shapes, not sizes.  [default: if sizes differ a hundredfold]", show_default=False
        ),
    ] = None,
    out: OutputOption = Path("clusters"),
    seed: Seed = 123,
    **reading: Any,
) -> None:
    """Cluster your own series, and write their labels and a page of plots."""
    from tscbench.explore import cluster_file
    from tscbench.explore.progress import Progress

    params = dict(map(_parse_parameter, param or []))
    options: dict[str, Any] = {
        "params": params,
        "assign": assign,
        "normalise": normalise,
        "progress": Progress(is_visible=True),
    }
    print(cluster_file(file, k, method, out, seed, **options | reading).summary)


@add_reading_options
def anomalies(
    normal_file: Annotated[Path, Argument(help="Series that are known to be normal.")],
    file: Annotated[Path, Argument(help="Series to test.")],
    out: OutputOption = Path("anomalies"),
    alpha: Annotated[float, Option(help="The false-alarm rate.")] = 0.05,
    types: Annotated[
        int | None, Option(help="The number of types of normal series.  [default: their labels, or 1]")
    ] = None,
    test: Annotated[str, Option(help="combined, direction, or vmf for the published test.")] = "combined",
    center: Annotated[bool, Option("--center", help="Centre the kernel PCA.")] = False,
    segment: Annotated[int | None, Option(help="Cut long recordings into segments of this length.")] = None,
    seed: Seed = 0,
    **reading: Any,
) -> None:
    """Flag the series that are unlike the normal ones, and write scores and a page of plots."""
    from tscbench.anomalies.command import detect_files

    options: dict[str, Any] = {
        "alpha": alpha,
        "types": types,
        "test": test,
        "center": center,
        "segment": segment,
        "seed": seed,
    }
    print(detect_files(normal_file, file, out, **options | reading).summary)
