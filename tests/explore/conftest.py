import pytest

from tscbench.explore import api


@pytest.fixture
def skip_page(tmp_path, monkeypatch):
    """Run in `tmp_path`, without rendering the page, which takes most of the time."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(api, "render_cluster_page", lambda *_: "")
