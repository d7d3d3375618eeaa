import pytest

from tscbench.utils import hardware


@pytest.mark.parametrize(
    ("membership", "limits"),
    [
        ("0::/job/step", {"job/memory.max": 2**28, "job/step/memory.max": "max"}),
        ("4:memory:/seen/from/the/host\n0::/", {"memory/memory.limit_in_bytes": 2**28}),
    ],
)
def test_available_memory_respects_a_cgroup_limit(tmp_path, monkeypatch, membership, limits):
    for name, text in (limits | {"membership": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.setattr(hardware, "CGROUP_MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(hardware, "CGROUP_ROOT", tmp_path)
    assert hardware.get_available_memory_mib() == 256
