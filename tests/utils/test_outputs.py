import pytest

from tscbench import InputError
from tscbench.datasets.synthetic.generate import write_suite
from tscbench.utils.outputs import OutputDirectory


def test_output_directory_replaces_or_removes_only_unmodified_outputs(tmp_path):
    for text in ("first", "second"):
        outputs = OutputDirectory(tmp_path, "test", ["a", "b"])
        outputs.write_file("a", text)
        outputs.write_file("b", text)
    (tmp_path / "a").write_text("mine")
    with pytest.raises(InputError, match="a has changed since"):
        OutputDirectory(tmp_path, "test", ["a"])
    with pytest.raises(InputError, match="a has changed since"):
        outputs.write_file("a", "third")
    outputs.remove_stale_files([])
    assert {path.name: path.read_text() for path in tmp_path.glob("[ab]")} == {"a": "mine"}


@pytest.mark.parametrize("name", ["k2-noise05.npz", "manifest.csv"])
def test_write_suite_keeps_an_edited_output(tmp_path, name):
    for seed in (1, 2):
        write_suite("paper", tmp_path, ["k2-noise05"], seed, "npz")
    edited = (tmp_path / name).read_bytes() + b"\n"
    (tmp_path / name).write_bytes(edited)
    with pytest.raises(InputError, match=f"{name} has changed"):
        write_suite("paper", tmp_path, ["k2-noise05"], 1, "npz")
    assert (tmp_path / name).read_bytes() == edited
