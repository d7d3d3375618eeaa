import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from helpers.simulated_runs import TRAIN_TEST, SimulatedMethod, make_datasets, write_run

from tscbench.plotting.html import format_columns
from tscbench.reporting.builder import report
from tscbench.reporting.tables.latex import render_latex_table
from tscbench.results.store import StoredDataset


def test_render_latex_table_escapes_user_text():
    table = pd.DataFrame({"a#": ["[x] \\input{y} 5% & $z$\n\n<σ_"]})
    source = render_latex_table(format_columns(table)).source
    assert r"a\# \\" in source
    assert r"{[}x{]} \textbackslash{}input\{y\} 5\% \& \$z\$ \textless{}$\sigma$\_ \\" in source


def test_render_latex_table_splits_long_and_wide_table_and_repeats_labels():
    table = pd.DataFrame(np.full((100, 20), 0.5)).assign(name=[f"row{index}" for index in range(100)])
    latex = render_latex_table(format_columns(table[["name", *range(20)]]), "single")
    assert not latex.fits_on_page
    assert latex.source.count("0.500") == 2000
    assert latex.source.count("row99 ") == 3
    assert latex.source.count(r"\toprule") == 9


@pytest.mark.slow
def test_article_compiles_without_overfull_boxes(tmp_path):
    datasets = [
        StoredDataset.from_dataset(dataset, traits={"kind": "a_b" if index % 2 else "c&d"})
        for index, dataset in enumerate(make_datasets(4))
    ]
    methods = [
        SimulatedMethod("my_$method", 0.9, configs=[{"window": 0.1}, {"window": 0.2}]),
        SimulatedMethod("no_mask", ablation_of="my_$method"),
        SimulatedMethod("k/means"),
    ]
    run = write_run(tmp_path, datasets, methods, TRAIN_TEST, repeats=2)
    published = pd.DataFrame(
        {"dataset": [dataset.name for dataset in datasets], "DBA": [0, -0.01, -0.02, -0.03]}
    )
    directory = report(run, published=published, focus="my_$method", width="single").folder
    assert {path.stem for path in directory.glob("figures/*.pdf")} >= {
        *("scatter_k_means", "scatter_DBA_published", "sensitivity_my__method_window", "comparison_matrix"),
        *("ari_by_kind", "cd_ari", "cd_ami", "cd_nmi", "cd_rand", "cd_accuracy"),
    }
    scores, source = (
        pd.read_csv(directory / "scores.csv", index_col="dataset"),
        (directory / "scores.tex").read_text(),
    )
    assert rf"d0 & \textbf{{{scores.iat[0, 0]:.3f}$\pm$0." in source
    assert "\\midrule\nMean & " in source
    assert "Method & ARI & Rank &  & AMI & NMI & RI & Acc." in (directory / "summary.tex").read_text()
    if not shutil.which("pdflatex"):
        pytest.skip("pdflatex is not installed")
    command = ["pdflatex", "-halt-on-error", "article"]
    process = subprocess.run(command, cwd=directory / "article", capture_output=True, text=True, check=True)
    assert not re.findall("Overfull.*", process.stdout)
