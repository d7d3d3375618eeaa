"""One full report: its files, and its page in Chromium."""

import os
import shutil
from dataclasses import replace

import pandas as pd
import pytest
from helpers.simulated_runs import SimulatedMethod, make_decaying_skill, write_run
from playwright.sync_api import sync_playwright

from tscbench.datasets.synthetic.recipe import rebuild_dataset
from tscbench.reporting.builder import report

pytestmark = pytest.mark.slow
MARKUP_NAME = "=</script><b>$_{"
CHROMIUM_FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


@pytest.fixture(scope="module")
def full_report(tmp_path_factory):
    shapes = ["pwm", "cos", "sin"]
    recipes = [
        {"shapes": shapes[:k], "noise": noise, "length": 64, "size": 60, "seed": 1}
        for k in (2, 3)
        for noise in (1, 5, 20)
    ]
    datasets = [replace(rebuild_dataset(recipe), name=f"<b>{index}") for index, recipe in enumerate(recipes)]
    methods = [
        SimulatedMethod("kmeans", make_decaying_skill(10), configs=2, seconds=9),
        SimulatedMethod(MARKUP_NAME, make_decaying_skill(5), "deep", seconds=1200),
        SimulatedMethod("broken", status="error", error="<b>no</b>"),
        SimulatedMethod("rocket", make_decaying_skill(20), "classifier", seconds=100),
        SimulatedMethod("naive", 0, "classifier", seconds=0.001),
    ]
    return report(write_run(tmp_path_factory.mktemp("run"), datasets, methods), select="per-fold")


@pytest.fixture(scope="module")
def browser_page(full_report, tmp_path_factory):
    """Open a copy of the page in another directory; yield it with its errors and network requests."""
    chromium = shutil.which("chromium")
    if not chromium and not os.environ.get("CI"):
        pytest.skip("chromium is not installed")
    page_copy = tmp_path_factory.mktemp("elsewhere") / "copy.html"
    shutil.copy(full_report.page, page_copy)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=CHROMIUM_FLAGS)
        page, problems = browser.new_page(offline=True), []
        page.on("pageerror", problems.append)
        page.on("request", lambda request: request.url == page_copy.as_uri() or problems.append(request.url))
        page.goto(page_copy.as_uri())
        yield page, problems
        browser.close()


def test_report_writes_documented_files_and_columns(full_report):
    documented_columns = {
        "best": "dataset method config ari ari_held_out ari_chance",
        "summary": "method ari ari_held_out ari_chance v_measure accuracy mean_rank group failed",
        "dunn": "metric a b z p p_adjusted",
        "cost": "method standalone_fit_s_median peak_mib_max cost_basis",
        "hypotheses": "hypothesis verdict effect p",
        "accuracy_by_noise": "noise naive clustering classification",
    }
    for name, columns in documented_columns.items():
        assert set(columns.split()) <= set(pd.read_csv(full_report.folder / f"{name}.csv"))
    assert {path.stem for path in full_report.folder.glob("*.tex")} == set(full_report.tables) - {"confusion"}
    assert pd.read_csv(full_report.folder / "summary.csv")["method"].tolist() == [
        "kmeans",
        f"'{MARKUP_NAME}",
        "broken",
    ]
    assert set(full_report.tables["dunn"]["metric"]) == {"ari", "v_measure", "homogeneity", "accuracy"}
    images = list(full_report.folder.glob("figures/*.png"))
    assert {"examples", "ari_by_noise", "ari_by_classes", "cd_ari", "cd_time"} <= {
        path.stem for path in images
    }
    assert all(path.with_suffix(".pdf").read_bytes().startswith(b"%PDF") for path in images)


def test_page_is_self_contained_and_escapes_user_text(full_report, browser_page):
    page, problems = browser_page
    assert not problems
    widths = page.eval_on_selector_all("figure img", "images => images.map(image => image.naturalWidth)")
    assert len(widths) == len(list(full_report.folder.glob("figures/*.png")))
    assert all(widths)
    assert "kmeans has the highest mean ARI" in page.inner_text("h1 + section")
    assert page.locator("figcaption").first.inner_text().startswith("Mean ranks by ARI on 6 datasets")
    assert "inflated" in page.inner_text("#warnings")
    assert "simulated" in page.inner_text("main")
    assert "private to verify" not in page.inner_text("main")
    assert "<b>no</b>" in page.inner_text("#failures-table")
    assert MARKUP_NAME in page.inner_text("#summary-table")
    assert MARKUP_NAME in page.locator("#surfaces .legendtext").all_text_contents()


def test_page_sorts_tables_by_value_with_blanks_last(browser_page):
    page, _ = browser_page
    heading, names = (
        page.locator("#summary-table th", has_text="AMI"),
        page.locator("#summary-table td:first-child"),
    )
    heading.click()
    assert names.all_inner_texts() == [MARKUP_NAME, "kmeans", "broken"]
    heading.click()
    assert names.all_inner_texts() == ["kmeans", MARKUP_NAME, "broken"]
    page.locator("#cost-table th", has_text="Mean (s)").click()  # as text, "1,200" would precede "9"
    assert page.locator("#cost-table td:first-child").all_inner_texts() == [
        "naive",
        "kmeans",
        "rocket",
        MARKUP_NAME,
    ]


def test_surface_plot_rotates_when_dragged(browser_page):
    page, _ = browser_page
    scene = page.locator("#surfaces")
    eye_x_script = "scene => scene.layout.scene.camera.eye.x"
    initial_eye_x = scene.evaluate(eye_x_script)
    scene.scroll_into_view_if_needed()
    box = scene.bounding_box()

    def drag_and_check_rotation():
        page.mouse.move(box["x"] + 300, box["y"] + 250)
        page.mouse.down()
        for x in range(330, 500, 30):
            page.mouse.move(box["x"] + x, box["y"] + 250)
            page.evaluate("new Promise(requestAnimationFrame)")  # the camera moves only as frames are drawn
        page.mouse.up()
        return abs(scene.evaluate(eye_x_script) - initial_eye_x) > 0.1

    # On a busy machine, the camera may have barely begun to follow when the first drag ends.
    assert any(drag_and_check_rotation() for _ in range(5))
