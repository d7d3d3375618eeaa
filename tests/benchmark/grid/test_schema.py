import pytest
from helpers.grids import save_waves

from tscbench import InputError
from tscbench.benchmark.grid.expansion import expand_methods
from tscbench.benchmark.grid.schema import PRESET_DIRECTORY, load_grid
from tscbench.benchmark.plan import find_datasets


def load_text(directory, text, name="grid.yaml"):
    (directory / name).parent.mkdir(exist_ok=True)
    (directory / name).write_text(text)
    return load_grid(directory / name)


def test_load_grid_with_extends_merges_methods_by_name(tmp_path):
    file = load_text(
        tmp_path, "extends: ucr\nmethods: {kshape: null, catch22: null, dba: {estimator: kasba}}"
    )
    expected_names = "euclidean_kmeans dba mba pam_msm pam_twe kasba r_clustering auto catch22"
    assert " ".join(file.grid.methods) == expected_names
    assert file.grid.methods["dba"].params == {}
    assert file.name == "grid"
    assert file.grid.seed == 0
    assert file.grid.protocol.kind == "train-test"


@pytest.mark.parametrize(("preset", "expected"), [("ucr", ["Beef"]), ("ucr128", ["Beef", "PLAID"])])
def test_find_datasets_with_archive_preset_applies_its_leave_out(tmp_path, preset, expected):
    for name in ("Beef", "PLAID"):
        save_waves(tmp_path / f"{name}.npz")
    sources, excluded_names = find_datasets(load_text(tmp_path, f"extends: {preset}\ndatasets: ['*.npz']"))
    assert [source.name for source in sources] == expected
    assert sorted(expected + excluded_names) == ["Beef", "PLAID"]


def test_archive_presets_list_the_same_datasets_as_aeon():
    from aeon.datasets.tsc_datasets import univariate, univariate_equal_length

    assert sorted(load_grid("ucr").grid.datasets[0].name) == sorted(univariate_equal_length)
    assert sorted(load_grid("ucr128").grid.datasets[0].name) == sorted(univariate)


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["fast", "aeon"])
def test_presets_expand_to_the_expected_configuration_counts(engine):
    counts = {
        path.stem: len(expand_methods(load_grid(path.stem), engine, False))
        for path in PRESET_DIRECTORY.iterdir()
    }
    assert counts == {
        "classical": 46,
        "replication": 46,
        "paper": 46 + 13 + 28,
        "quick": 15,
        "ucr": 9,
        "ucr128": 9,
    }


def test_load_grid_with_extends_resolves_paths_and_errors_in_the_base_file(tmp_path):
    load_text(tmp_path, "datasets: [waves.npz]\nmethods: {kmeans: {params: {ninit: 1}}}", "base/base.yaml")
    save_waves(tmp_path / "base/waves.npz")
    file = load_text(tmp_path, "extends: base/base.yaml")
    assert find_datasets(file)[0][0].name == "waves"
    with pytest.raises(InputError, match=r"base.yaml, line 2: methods.kmeans.params.ninit"):
        expand_methods(file, "fast", False)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("extends: grid.yaml", "line 1: extends: grid.yaml leads back"),
        ("extends: urc", "did you mean 'ucr'"),
        ("extends: ucr\nprotocol: {repeats: 3}", "line 2: protocol: .* kind: train-test"),
        ("extends: ucr\npreprocess: {missing: interpolate}", "normalise: true"),
        ("extends: ucr\ndatasets: [{path: a, noise: [-1]}]", r"line 2: datasets.0..noise"),
    ],
)
def test_load_grid_with_invalid_extension_raises(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        load_text(tmp_path, text)
