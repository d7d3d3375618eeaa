from functools import partial

import pytest
from helpers.grids import write_grid

from tscbench import InputError
from tscbench.benchmark.grid.expansion import expand_methods
from tscbench.benchmark.grid.schema import load_grid
from tscbench.benchmark.provenance import build_provenance
from tscbench.utils.hardware import Hardware


def expand(methods, engine="fast", find_hardware=Hardware):
    return expand_methods(
        load_grid({"datasets": "any.csv", "methods": methods}), engine, False, find_hardware
    )


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("ablation_of: kmean", r"ablation_of: the grid has no method 'kmean'; did you mean 'kmeans'"),
        ("ablation_of: kshape", r"ablation_of: a method cannot be its own ablation"),
        ("ablation_of: kasba", r"ablation_of: 'kasba' is itself an ablation of 'kmeans'"),
        ("display_name: Ours", r"display_name: 'Ours' also names the method 'kmeans'"),
        ("display_name: kasba", r"display_name: 'kasba' also names the method 'kasba'"),
        ('display_name: "a\\nb"', r"display_name: expected one line"),
        ("distance: dtw", r"distance: kshape has no such parameter"),
        ("distance: dtw, grid: {distance: [msm]}", r"grid.distance: it is also a key of the method itself"),
    ],
)
def test_expand_methods_with_invalid_key_reports_location_and_cause(tmp_path, settings, message):
    methods = f"{{kshape: {{{settings}}}, kmeans: {{display_name: Ours}}, kasba: {{ablation_of: kmeans}}}}"
    with pytest.raises(InputError, match=rf"line 4: methods\.kshape\.{message}"):
        expand_methods(load_grid(write_grid(tmp_path, methods)), "fast", False)


def test_display_name_and_ablation_reach_provenance_but_not_the_digest(tmp_path):
    methods = {"kmeans": {"display_name": "Ours"}, "kasba": {"ablation_of": "kmeans"}}
    file = load_grid({"datasets": "any.csv", "methods": methods})
    configurations = expand_methods(file, "fast", False)
    assert [item.digest for item in configurations] == [item.digest for item in expand(list(methods))]
    provenance = build_provenance(file, configurations, "fast", False, "local", tmp_path)
    assert provenance["display_names"] == {"kmeans": "Ours"}
    assert provenance["ablations"] == {"kasba": "kmeans"}


def test_runtime_parameters_change_neither_digest_nor_thread_count():
    (default,) = expand(["kmeans"])
    (threaded,) = expand({"kmeans": {"params": {"verbose": True}, "grid": {"n_jobs": [2, -1]}}})
    assert threaded.digest == default.digest
    assert threaded.params == {}


@pytest.mark.slow
def test_digest_depends_on_device_only_for_pytorch_networks():
    on_cpu, on_gpu = (
        expand(["aefcn", "kmedoids"], "fast", partial(Hardware, name)) for name in ("cpu", "cuda")
    )
    assert on_cpu[0].digest != on_gpu[0].digest
    assert on_cpu[1].digest == on_gpu[1].digest
    reference = expand(["aefcn", "kmedoids"], "aeon", partial(Hardware, "cuda"))
    assert [configuration.device for configuration in reference] == [None, None]


@pytest.mark.slow
def test_auto_precision_is_resolved_into_params_and_digest():
    methods = {"aefcn": {"grid": {"precision": ["auto", "float32"]}}, "aeresnet": None, "dec": None}
    single, half = (
        expand(methods, "fast", partial(Hardware, "cpu", name)) for name in ("float32", "bfloat16")
    )
    assert [item.params.get("precision") for item in half] == ["bfloat16", "float32", "bfloat16", None]
    assert [a.digest == b.digest for a, b in zip(single, half, strict=True)] == [False, True, False, True]
    assert [item.config for item in single] == [item.config for item in half]
