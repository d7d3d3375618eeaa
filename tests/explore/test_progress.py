import time

from tscbench.explore.progress import Progress


def test_track_excludes_a_nested_loop_from_the_estimate(monkeypatch, capsys):
    durations = []
    monkeypatch.setattr(time, "monotonic", lambda: sum(durations))
    progress = Progress(is_visible=True)
    for _ in progress.track_items(range(2), "Trying each k", 2):
        if not durations:
            durations.extend(25 for _ in progress.track_items(range(1), "Comparing", 1))
        durations.append(10)
    assert capsys.readouterr().err == "Trying each k: 1 of 2; about 10 s left\n"
