import numpy as np
import pytest
from helpers.simulated_runs import (
    POOLED,
    SimulatedMethod,
    add_noisy_copies,
    load_setup_results,
    make_dataset,
    make_datasets,
    make_noise_grid,
    write_run,
)

from tscbench.reporting.tables.breakdowns import (
    tabulate_breakdown_noise,
    tabulate_by_factor,
    tabulate_by_noise,
    tabulate_by_trait,
)
from tscbench.reporting.tables.builder import build_tables
from tscbench.results.store import StoredDataset

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")


def test_by_noise_counts_each_origin_once(tmp_path):
    methods = [
        SimulatedMethod("fragile", lambda dataset, config: 1 - dataset.factors["noise"] / 2),
        SimulatedMethod("robust", lambda dataset, config: 0.8 - dataset.factors["noise"] / 20, "feature"),
    ]
    results = load_setup_results(
        write_run(tmp_path, add_noisy_copies(make_datasets(4, n=600), [1, 1.5, 2]), methods, POOLED)
    )
    tables = build_tables(results)
    assert set(tables["tests"]["datasets"]) == set(tables["by_noise"]["datasets"]) == {4}
    assert "by_factor" not in tables  # its curves would connect unrelated datasets
    assert not tables["pairwise"]["differ"].any()
    ranks = tables["by_noise"].query("method == 'fragile'").set_index("noise")["mean_rank"]
    assert ranks.to_dict() == {"0": 1, "1": 2, "1.5": 2, "2": 2, "all": 2}
    hypotheses = tables["hypotheses"].set_index("hypothesis").loc[["H1", "H3"]]
    assert set(hypotheses["verdict"]) == {"inconclusive"}
    assert set(hypotheses["datasets"]) == {4}
    assert hypotheses.loc["H1", "effect"] < -0.7


def test_noise_curves_on_one_dataset_have_intervals(tmp_path):
    methods = [SimulatedMethod("a", 0.9), SimulatedMethod("b", 0.4)]
    copies = write_run(tmp_path / "copies", add_noisy_copies(make_datasets(1, n=150), [1]), methods, POOLED)
    generated = write_run(tmp_path / "generated", make_noise_grid([3], [1, 5, 9], n=150), methods, POOLED)
    by_noise = tabulate_by_noise(load_setup_results(copies)).query("noise != 'all'")
    assert by_noise["group"].tolist() == ["a", "b", "a", "b"]
    for table in (by_noise, tabulate_by_factor(load_setup_results(generated))):
        assert table.eval("ari_low < ari < ari_high").all()


def test_by_trait_bins_shapes_and_omits_traits_with_one_dataset_per_level(tmp_path):
    datasets = [
        StoredDataset.from_dataset(
            make_dataset(f"d{index}", n=30 * index),
            traits={"domain": "ab"[index % 2], "donor": f"lab{index}"} if index < 6 else {},
        )
        for index in range(1, 7)
    ]
    results = load_setup_results(write_run(tmp_path, datasets, [SimulatedMethod("m")], POOLED))
    table, scores = tabulate_by_trait(results), results.clusterers.get_scores("ari")["m"]
    assert table.set_index(["trait", "level"])["datasets"].to_dict() == {
        ("size", "30 to 60"): 2,
        ("size", "90 to 120"): 2,
        ("size", "150 to 180"): 2,
        ("domain", "a"): 2,
        ("domain", "b"): 3,
    }
    assert table["ari"].iloc[-1] == pytest.approx(scores[["d1", "d3", "d5"]].mean())


def test_breakdown_noise_is_computed_for_each_class_count(tmp_path):
    method = SimulatedMethod("m", lambda dataset, config: dataset.factors["noise"] * dataset.n_classes < 21)
    run = write_run(tmp_path, make_noise_grid([2, 3, 5], [5, 10, 20], 300), [method])
    table = tabulate_breakdown_noise(load_setup_results(run))
    assert table["breakdown_noise"].tolist() == pytest.approx([15, 7.5, np.nan], abs=0.2, nan_ok=True)
    assert table["bound"].tolist() == ["", "", "below 5"]


def test_accuracy_by_kind_separates_guessing_clustering_and_classification(tmp_path):
    methods = [
        SimulatedMethod("guess", 0, "classifier", estimator="naive"),
        SimulatedMethod("rocket", 1, "classifier"),
        SimulatedMethod("m", 0.5),
    ]
    tables = build_tables(load_setup_results(write_run(tmp_path, make_noise_grid(n=240), methods)))
    by_classes = tables["accuracy_by_classes"]
    assert by_classes["naive"].tolist() == pytest.approx([1 / 2, 1 / 3, 1 / 4], abs=0.04)
    assert by_classes["clustering"].tolist() == pytest.approx([3 / 4, 2 / 3, 5 / 8], abs=0.04)
    assert set(by_classes["classification"]) == {1}
    assert tables["accuracy_by_noise"]["noise"].tolist() == ["1 to 5", "10 to 20", "40"]
    assert tables["summary"]["method"].tolist() == ["m"]
