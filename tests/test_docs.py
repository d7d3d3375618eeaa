"""Run the manual's examples, and compare their output with the output that each page shows.

A page's fenced blocks run in order, in one directory and one Python namespace:

- A block with `title="NAME"` is saved as the file NAME.
- A `yaml` block runs as a grid, and a `python` block is executed. An `sh` block runs its `tscbench` and
  `python` commands.
- A `text` block directly below an example is the example's whole standard output.
- A `text` block with `file="PATH"` is the beginning of the file PATH.

In expected text, `...` matches anything. Whitespace, durations and the working directory are not compared.
To run one page, use `pytest tests/test_docs.py -k cluster.md`.
"""

import io
import re
import runpy
import shlex
import subprocess
import sys
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import typer.main
from helpers.grids import save_waves
from ruamel.yaml import YAML
from typer.testing import CliRunner

import tscbench
from tscbench.benchmark.grid.schema import load_grid
from tscbench.cli import app
from tscbench.datasets.synthetic import suites

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
CODE_BLOCK = re.compile(
    r'^```(?P<language>\w*)(?: title="(?P<title>.+)"| file="(?P<file>.+)")?\n(?P<code>(?s:.*?))^```\n'
    r"(?:\n```text\n(?P<output>(?s:.*?))^```\n)?",
    re.MULTILINE,
)
# `make wheel-check` runs the README's commands at full size.
EXAMPLE_PAGES = [page for page in PAGES[1:] if re.search(r"```(yaml|python|sh)\b", page.read_text())]
DURATION = re.compile(r"\b\d[\d,.]* (?:ms|s|min|h)\b")
SMALL_SUITE = "params: {size: 30, length: 40}\ngrid: [{classes: 2, noise: 5}, {classes: 3, noise: [1, 5]}]"
GRID_DEFAULTS = {"datasets": "sensors.csv", "methods": {"kmedoids": {"params": {"distance": "euclidean"}}}}
FAST_ARGUMENTS = {"run": ["--jobs", "1"], "verify": ["--sample", "2"]}


@pytest.fixture
def namespace(tmp_path, monkeypatch):
    """Create the files that the pages refer to, and return the variables that they assume."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("AEON_DATA", str(tmp_path / "downloads"))
    monkeypatch.setattr(suites, "BUILT_IN", tmp_path)
    Path("paper.yaml").write_text(SMALL_SUITE)
    X, y = save_waves("waves.npz", n=40)
    table = pd.DataFrame(X[:, 0]).add_prefix("t")
    table.assign(label=y).to_csv("sensors.csv", index=False)
    table.assign(condition=y).to_excel("export.xlsx", sheet_name="March", index=False)
    for name in ("normal.csv", "new.csv"):
        table.to_csv(name, index=False)
    for directory in map(Path, ["UCRArchive_2018/ECG200", "UCRArchive_2018/Meat", "downloads/Beef"]):
        directory.mkdir(parents=True)
        for part in ("TRAIN", "TEST"):
            np.savetxt(directory / f"{directory.name}_{part}.tsv", np.column_stack([y, X[:, 0]]), "%g", "\t")
    return {"__name__": "manual", "X": X, "frames": X.reshape(40, 5, 6), "bits": np.zeros(40 * 9)}


def run_grid(text):
    defaults = {key: value for key, value in GRID_DEFAULTS.items() if key not in YAML().load(text)}
    Path("grid.yaml").write_text(text + "".join(f"{key}: {value}\n" for key, value in defaults.items()))
    assert set(tscbench.run("grid.yaml", jobs=1)["status"]) == {"ok"}


def run_commands(text):
    for line in text.replace("\\\n", " ").splitlines():
        match shlex.split(line, comments=True):
            # The tests of the Dask back end start their own scheduler.
            case ["tscbench", command, *arguments] if "tcp://HOST:8786" not in arguments:
                arguments = [command, *arguments, *FAST_ARGUMENTS.get(command, [])]
                result = CliRunner().invoke(app, arguments, catch_exceptions=False)
                assert result.exit_code == 0, result.output
                print(result.stdout, end="")
            case ["python", script, *arguments] if script.endswith(".py"):
                print(subprocess.check_output([sys.executable, script, *arguments], text=True), end="")


def run_python(code, namespace):
    exec(code, namespace)
    if "folds" in namespace:
        assert set(namespace["folds"]["status"]) == {"ok"}


def list_anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text(), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def normalise_output(text):
    return DURATION.sub("DURATION", " ".join(text.replace(f"{Path.cwd()}/", "").split()))


def matches_output(actual, expected):
    parts = (re.escape(part.strip()) for part in normalise_output(expected).split("..."))
    return re.fullmatch(".*".join(parts), normalise_output(actual)) is not None


@pytest.mark.parametrize(
    ("expected", "is_match"),
    [
        ("ARI 0.51234 in 9 min\nDone", True),
        ("ARI 0.51...\n...\nDone", True),
        ("ARI 0.52... Done", False),
        ("ARI 0.51234 in 1.5 s", False),
    ],
)
def test_matches_output_ignores_only_ellipses_whitespace_and_durations(expected, is_match):
    assert matches_output("ARI   0.51234 in 1.5 s\nDone\n", expected) == is_match


@pytest.mark.slow
@pytest.mark.parametrize("page", EXAMPLE_PAGES, ids=lambda page: page.name)
def test_page_examples_print_the_output_shown(page, namespace):
    text, mismatches = page.read_text(), []
    for block in CODE_BLOCK.finditer(text):
        code, expected = block["code"], block["output"]
        with redirect_stdout(io.StringIO()) as stdout:
            if block["title"]:
                Path(block["title"]).write_text(code)
            elif block["file"]:
                expected = code
                print(*Path(block["file"]).read_text().splitlines()[: code.count("\n")], sep="\n")
            elif block["language"] == "yaml":
                run_grid(code)
            elif block["language"] == "sh":
                run_commands(code)
            elif block["language"] == "python":
                run_python(code, namespace)
        if expected is not None and not matches_output(stdout.getvalue(), expected):
            line_number = text.count("\n", 0, block.start()) + 1
            mismatches.append(f"{page.name}:{line_number} shows\n{expected}but prints\n{stdout.getvalue()}")
    if mismatches:
        pytest.fail("\n".join(mismatches), pytrace=False)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page_links_and_options_exist(page):
    text, commands = page.read_text(), typer.main.get_command(app).commands
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", text):
        path = page.parent / target if target else page
        assert path.exists(), target
        assert not anchor or anchor in list_anchors(path), f"{target}#{anchor}"
    for name, rest in re.findall(r"(?:^ *|`)tscbench ([a-z-]+)( -[^`\n#]*)", text, re.MULTILINE):
        known_options = {option for parameter in commands[name].params for option in parameter.opts}
        assert {word for word in shlex.split(rest) if word.startswith("--")} <= known_options


@pytest.mark.parametrize(("name", "preset"), [("full", "classical"), ("replication", "replication")])
def test_study_grid_matches_its_preset(name, preset):
    study_grid = load_grid(ROOT / "experiments" / "study" / f"{name}.yaml").grid
    preset_grid = load_grid(preset).grid
    assert {method: study_grid.methods[method] for method in preset_grid.methods} == preset_grid.methods
    assert study_grid.seed == preset_grid.seed
    assert study_grid.protocol == preset_grid.protocol
    assert study_grid.datasets[0].suite == preset_grid.datasets[0].suite


def test_api_page_matches_docstrings():
    generator = runpy.run_path(str(ROOT / "docs" / "generate_api.py"))
    assert generator["API_PATH"].read_text() == generator["build_api_page"](), "run `make api`"
