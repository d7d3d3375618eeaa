import numpy as np
import pytest
from helpers.grids import run_command, write_grid

from tscbench.benchmark.cache import ArrayCache
from tscbench.benchmark.cost_estimation import CostModel, Workload
from tscbench.benchmark.progress import RunProgress
from tscbench.benchmark.runner import RunOptions, plan_run
from tscbench.utils.extrapolation import fit_power_law
from tscbench.utils.progress import ProgressDisplay
from tscbench.utils.terminal import make_console


@pytest.mark.parametrize("exponent", [1, 2])
def test_fit_power_law_extrapolates_without_measuring_the_full_size(exponent):
    law = fit_power_law(lambda size: 1e-3 * size**exponent, min_size=4, max_size=100_000)
    assert law.size < 1000
    assert law.predict_seconds(100_000) == pytest.approx(1e-3 * 100_000**exponent)


def simulate_prediction_ratio(seed, count_exponent, length_exponent):
    """Return predicted / true remaining time on 100 random datasets, after a tenth of the total time."""
    rng = np.random.default_rng(seed)
    counts, lengths = map(rng.permutation, np.geomspace([50, 30], [5000, 2000], 100).T)
    seconds = 1e-6 * counts**count_exponent * lengths**length_exponent * rng.lognormal(0, 0.3, 100)
    model = CostModel([(count, 1, length) for count, length in zip(counts, lengths, strict=True)])
    model.pending_units[:] = counts * lengths  # this nominal size is wrong unless both exponents are 1
    finished_count = np.searchsorted(seconds.cumsum(), seconds.sum() / 10) + 1
    for index in range(finished_count):
        model.add_measurement(index, model.pending_units[index], seconds[index])
        model.pending_units[index] = 0
    return model.predict_seconds() / seconds[finished_count:].sum()


@pytest.mark.parametrize("exponents", [(1, 1), (2, 0), (1, 2)])
def test_cost_model_after_a_tenth_of_the_time_is_usually_within_a_factor_of_two(exponents):
    ratios = np.array([simulate_prediction_ratio(seed, *exponents) for seed in range(50)])
    assert np.mean((ratios > 0.5) & (ratios < 2)) >= 0.8


def test_run_progress_with_days_of_work_warns_at_the_start(tmp_path, capsys):
    (plan,) = plan_run(write_grid(tmp_path, "{naive: {}}", folds=10), RunOptions(tmp_path / "run")).datasets
    workload, console = Workload([plan], lambda key: True, ArrayCache(tmp_path)), make_console()
    workload.record_fit(plan, plan.checkpoint_groups[0], seconds=40_000, is_probe=True)
    RunProgress(console, ProgressDisplay(console), workload, worker_count=2)
    assert "more than a day: about 2.3 days" in capsys.readouterr().out


@pytest.mark.slow
def test_dry_run_counts_cells_and_estimates_time_without_writing(tmp_path):
    write_grid(
        tmp_path, "{slow: {estimator: odd.Odd, params: {pause: 0.3}}, kmedoids: {}}", folds=10, odd=True
    )
    output = run_command(tmp_path, "run", "--dry-run", check=True).stdout
    fields = next(line.split() for line in output.splitlines() if line.startswith("slow"))
    assert fields[1:3] == ["10", "0"]
    assert float(fields[6]) >= 3
    assert "probe failed" not in output
    assert not (tmp_path / "results").exists()
