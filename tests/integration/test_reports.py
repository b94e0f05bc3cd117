import shutil
from pathlib import Path

import pandas as pd
import pytest
import yaml
from helpers import PS

from polyrl_hf import PolyRLError, benchmark, predict, report

HOSTILE = "<img src=x onerror=console.error(1)></script>"


@pytest.fixture
def page():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(
            executable_path=chromium, args=["--disable-background-networking", "--disable-component-update"]
        )
        page, trouble = browser.new_page(), []
        page.on("console", lambda message: trouble.append(message.text))
        page.on("pageerror", lambda error: trouble.append(str(error)))
        page.on("request", lambda request: request.url.startswith(("file:", "data:")) or trouble.append(request.url))
        yield page
        assert trouble == []


def test_the_table_and_the_plot_work_offline(page, finished_run):
    page.goto((finished_run.path / "report.html").as_uri())
    rewards = page.locator("#table tbody tr td:nth-child(2)")
    assert float(rewards.first.inner_text()) == pytest.approx(finished_run.candidates.reward.max(), abs=1e-3)
    page.get_by_role("button", name="Reward").click()
    assert float(rewards.first.inner_text()) == pytest.approx(finished_run.candidates.reward.min(), abs=1e-3)
    page.fill("#filter", "[Si]")
    assert (
        page.inner_text("#count")
        == f"{finished_run.candidates.psmiles.str.contains('[Si]', regex=False).sum()} polymers"
    )

    plot = page.locator("#plot")
    box = plot.bounding_box()
    for share in range(5, 95, 3):
        plot.hover(position={"x": box["width"] / 2, "y": box["height"] * share / 100})
        if page.is_visible("#tip svg"):
            break
    assert "Barrer" in page.inner_text("#tip")
    assert page.is_visible("#tip svg")
    page.set_viewport_size({"width": 380, "height": 700})
    page.mouse.move(0, 0)
    assert page.evaluate("document.documentElement.scrollWidth") <= 380


def test_text_from_files_stays_text(page, finished_run):
    shutil.copytree(finished_run.path, "<b>run")
    finished_run.candidates.assign(family=HOSTILE).to_csv("<b>run/candidates.csv", index=False)
    page.goto(report("<b>run").resolve().as_uri())
    assert HOSTILE in page.locator("#table tbody tr").first.inner_text()
    assert HOSTILE in page.locator(".card h3").first.inner_text()
    assert "<b>run" in page.inner_text("body")


def test_an_unfinished_run_gets_a_report_and_is_never_averaged(page, finished_run):
    Path("early").mkdir()
    shutil.copy(finished_run.path / "run.yaml", "early")
    page.goto(report("early").resolve().as_uri())
    assert "unfinished" in page.inner_text(".failed")
    page.goto(report([finished_run.path, "early"], output_dir="both").resolve().as_uri())
    assert "early is left out" in page.inner_text(".failed")
    results = pd.read_csv("both/results.csv")
    assert results.top100_mean.dropna().tolist() == [pytest.approx(finished_run.metrics["top100_mean"])]
    assert {path.suffix for path in Path("both/figures").iterdir()} == {".svg", ".png"}


def test_a_study_on_dask_shows_failures_and_resumes(scheduler):
    variants = {"plain": {"algorithm": "sampling"}, "broken": {"prior": "no-such-prior"}}
    Path("study.yaml").write_text(yaml.safe_dump({"variants": variants, "common": {"max_samples": 20}, "seeds": [0]}))
    with pytest.raises(PolyRLError, match=r"broken/seed-0: .*no such generator"):
        benchmark("study.yaml", output_dir="study", scheduler=scheduler)
    assert "no such generator" in Path("study/report.html").read_text()
    assert pd.read_csv("study/results.csv").status.str[:8].tolist() == ["finished", "left out"]

    written = Path("study/plain/seed-0/samples.csv").stat().st_mtime_ns
    benchmark("study.yaml", output_dir="study", only="plain", seeds=[0, 1])
    assert Path("study/plain/seed-0/samples.csv").stat().st_mtime_ns == written
    assert pd.read_csv("study/results.csv").seed.tolist() == [0, 1]
    with pytest.raises(PolyRLError, match="max_calls differs"):
        benchmark("study.yaml", output_dir="study", max_calls=5)


def test_a_screen_on_dask(scheduler):
    pd.testing.assert_frame_equal(predict([PS, "CC"], scheduler=scheduler), predict([PS, "CC"]))
