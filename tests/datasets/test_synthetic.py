import csv
import runpy
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal, stats

from tscbench.datasets.options import Preprocess
from tscbench.datasets.sources import DatasetEntry, find_sources
from tscbench.datasets.synthetic.generate import write_suite
from tscbench.datasets.synthetic.recipe import make_clean_waveforms, rebuild_dataset
from tscbench.datasets.synthetic.suites import read_suite
from tscbench.errors import InputError

DATA_GEN = Path(__file__).parents[2] / "data_gen"


def read_members(name, seed=123):
    return {member.name: member for member in read_suite(str(name), Path(), seed)}


def compute_residuals(recipe):
    dataset = rebuild_dataset(recipe)
    return (dataset.X - make_clean_waveforms(recipe)[dataset.classes])[:, 0]


@pytest.mark.slow
def test_paper_suite_matches_recorded_checksums():
    with (DATA_GEN / "checksums.csv").open() as file:
        recorded = list(csv.reader(file))[1:]
    computed = list(runpy.run_path(str(DATA_GEN / "checksums.py"))["compute_checksums"]())
    assert [row[0] for row in computed] == [row[0] for row in recorded]
    np.testing.assert_allclose(
        [row[1:] for row in computed], np.array(recorded)[:, 1:].astype(float), 0, 1e-6
    )


def test_paper_suite_matches_study_design():
    design = {(k, noise) for k in range(2, 7) for noise in range(5, 51, 5)}
    design |= {(k, noise) for k in range(3, 7) for noise in (1, 2, 3, 4, 6, 7, 8, 9)}
    members = read_members("paper")
    assert (
        set(members) == {f"k{k}-noise{noise:02}" for k, noise in design} == set(read_members("replication"))
    )
    dataset = members["k3-noise05"].build()
    assert dataset.X.shape == (198, 1, 1000)
    assert np.bincount(dataset.y).tolist() == [66, 66, 66]
    assert dataset.factors == {"noise": 5}


def test_make_clean_waveforms_matches_scipy():
    angle = 2 * np.pi * (np.arange(1000) % 125) / 125
    expected = [signal.square(angle, 0.7), np.cos(angle), np.sin(angle)]
    expected += [signal.sawtooth(angle, width) for width in (0.5, 1, 0)]
    np.testing.assert_allclose(
        make_clean_waveforms({"seed": 0})[:, 0], 4 + 2 * np.array(expected), atol=1e-12
    )


@pytest.mark.parametrize(
    ("kind", "distribution"),
    [
        ("gaussian", stats.norm()),
        ("uniform", stats.uniform(-np.sqrt(3), 2 * np.sqrt(3))),
        ("student_t", stats.t(3, scale=1 / np.sqrt(3))),
    ],
)
def test_noise_kind_follows_its_distribution(kind, distribution):
    noise = compute_residuals({"noise": 5, "noise_kind": kind, "seed": 1}) / 5
    assert stats.kstest(noise.ravel(), distribution.cdf).statistic < 0.005


def test_autocorrelated_and_spike_noise_have_stated_variance():
    smooth, spiky = (
        compute_residuals({"noise": 2, "noise_kind": kind, "seed": 1})
        for kind in ("autocorrelated", "spikes")
    )
    assert [smooth.std(), spiky.std()] == pytest.approx([2, 2], rel=0.04)
    assert np.corrcoef(smooth[:, 1:].ravel(), smooth[:, :-1].ravel())[0, 1] == pytest.approx(0.9, abs=0.01)
    assert np.mean(spiky != 0) == pytest.approx(0.02, abs=0.002)


def test_noise_is_independent_unless_shared():
    base = compute_residuals(read_members("paper")["k2-noise05"].recipe)
    others = [
        compute_residuals(read_members("paper")["k2-noise10"].recipe),
        compute_residuals(read_members("paper", 7)["k2-noise05"].recipe),
    ]
    for other in [*others, np.roll(base, 100, axis=0)]:
        assert abs(np.corrcoef(base.ravel(), other.ravel())[0, 1]) < 0.01
    shared = compute_residuals(read_members("replication")["k2-noise05"].recipe)
    np.testing.assert_allclose(shared[:100], shared[100:], atol=1e-12)


def generate_cosines(**factor):
    recipe = {"shapes": ["cos", "sin"], "size": 400, "length": 400, "cycles": 20, "seed": 0, **factor}
    assert make_clean_waveforms(recipe) is None
    return rebuild_dataset(recipe).X[:200, 0] - 4


def test_jitter_factors_span_stated_ranges():
    shifts = np.angle(np.fft.rfft(generate_cosines(phase=0.5))[:, 20]) / (2 * np.pi)
    amplitudes = generate_cosines(amplitude_jitter=0.5).max(axis=1)
    cycles = np.abs(np.fft.rfft(generate_cosines(frequency_jitter=0.2), 4000)).argmax(axis=1) / 10
    drifts = np.diff(generate_cosines(trend=6)[:, [0, 200]])[:, 0] * 2
    for values, low, high in ((shifts, -0.25, 0.25), (amplitudes, 1, 3), (cycles, 16, 24), (drifts, -6, 6)):
        assert [values.min(), values.max()] == pytest.approx([low, high], abs=0.04 * (high - low))


@given(st.floats(0.05, 0.99), st.integers(0, 1000))
def test_warping_bounds_local_speed(warping, seed):
    recipe = {
        "shapes": ["sawtooth", "sin"],
        "cycles": 1,
        "length": 200,
        "size": 10,
        "warping": warping,
        "seed": seed,
    }
    speed = np.diff(rebuild_dataset(recipe).X[:5, 0]) * 200 / 4
    assert warping / 10 < np.abs(speed - 1).max() <= warping + 1e-9


def test_imbalance_sets_class_size_ratio():
    assert np.bincount(rebuild_dataset({"classes": 3, "size": 70, "imbalance": 4, "seed": 0}).y).tolist() == [
        40,
        20,
        10,
    ]


def test_read_suite_expands_grid_and_names_varying_factors(tmp_path):
    (tmp_path / "s.yaml").write_text(
        "prefix: my\nparams: {length: 50, noise: 5e-1}\ngrid:\n"
        "- {shapes: [[sin, cos], [pwm, bump]], phase: [0, 1]}\n- {shapes: [sin, cos], phase: 1}"
    )
    members = read_members(tmp_path / "s.yaml")
    assert len(members) == 4
    assert members["my-k2-noise00.5-pwm+bump-phase1"].factors == {
        "noise": 0.5,
        "shapes": "pwm+bump",
        "phase": 1,
    }


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("realistic", 24),
        (DATA_GEN / "noise_kinds.yaml", 20),
        (DATA_GEN / "alignment.yaml", 12),
        (DATA_GEN / "scaling.yaml", 7),
    ],
)
def test_read_suite_shipped_files_have_stated_sizes(name, count):
    assert len(read_members(name)) == count


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("grid: {noise_kind: [gausian]}", "line 1: .*did you mean 'gaussian'"),
        ("grid:\n  noise: [1, -1]", r"line 2: grid.noise\[1\]"),
        ("grid: {noise: [.nan]}", "finite"),
        ("grid: {classes: [7]}", "7 classes need as many shapes"),
        ("params: {size: 8, imbalance: 50}", "leaves a class empty"),
        ("params: {size: 1000000, length: 1000000}", "exceed the limit"),
        (f"grid: {{noise: {list(range(200))}, trend: {list(range(200))}}}", "40,000 datasets"),
        ("prefix: ../up", "starts file names"),
    ],
    ids=lambda value: value[:20],
)
def test_read_suite_invalid_file_raises(tmp_path, text, message):
    (tmp_path / "s.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        read_members(tmp_path / "s.yaml")


def load_directory(directory):
    return [
        source.load(Preprocess()) for source in find_sources(DatasetEntry(path=str(directory)), Path(), 0)
    ]


@pytest.mark.parametrize("file_format", ["npz", "ts", "csv"])
def test_write_suite_files_round_trip_with_recipe(tmp_path, file_format):
    paths = write_suite("paper", tmp_path, ["k3-noise05"], 123, file_format)
    assert paths == [tmp_path / f"k3-noise05.{file_format}"]
    (loaded,), built = load_directory(tmp_path), read_members("paper")["k3-noise05"].build()
    assert loaded.name == built.name
    assert loaded.digest == built.digest
    assert loaded.factors == built.factors
    assert rebuild_dataset(loaded.recipe).digest == built.digest
    assert loaded.classes.tolist() == built.classes.tolist()


def test_write_suite_second_call_extends_manifest(tmp_path):
    write_suite("paper", tmp_path, ["k2-noise05", "k2-noise10"], 123, "npz")
    write_suite("paper", tmp_path, ["k2-noise05"], 7, "ts")
    assert [(d.name, d.recipe["seed"]) for d in load_directory(tmp_path)] == [
        ("k2-noise05", 7),
        ("k2-noise10", 123),
    ]


def test_load_edited_generated_file_has_no_recipe(tmp_path):
    (path,) = write_suite("paper", tmp_path, ["k2-noise05"], 123, "npz")
    arrays = dict(np.load(path))
    np.savez(path, X=arrays["X"] * 2, y=arrays["y"])
    assert [(d.factors, d.recipe) for d in load_directory(tmp_path)] == [({}, None)]


@pytest.mark.parametrize(
    ("name", "used_before"), [("manifest.csv", False), ("k2-noise10.npz", False), ("k2-noise10.npz", True)]
)
def test_write_suite_existing_user_file_raises(tmp_path, name, used_before):
    if used_before:
        write_suite("paper", tmp_path, ["k2-noise05"], 123, "npz")
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match="did not write it"):
        write_suite("paper", tmp_path, ["k2-noise10"], 123, "npz")
    assert (tmp_path / name).read_text() == "mine"


def test_write_suite_unmatched_glob_raises_before_writing(tmp_path):
    with pytest.raises(InputError, match="matches none of 82"):
        write_suite("paper", tmp_path / "out", ["k2-*", "k9-*"], 123, "npz")
    assert not (tmp_path / "out").exists()
