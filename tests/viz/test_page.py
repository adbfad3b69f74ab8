"""The page in a real browser. `opened` fails on any console message or network request."""

import numpy as np
import pyarrow.parquet as pq
import pytest

import dc_gym
from dc_gym.bench.statistics import leaderboard
from dc_gym.viz.report.page import render_page, write_report
from tests.helpers import cli_here, read_summary, star, transfer
from tests.viz.browser import opened, settle
from tests.viz.runs import BUSY, edit_summary, save_run

SEEDS = range(5)
NAMES = ["<b>x</b>", "</script>", "<script>alert(1)</script>", "<!--&amp;\"'", "=SUM(_&%"]


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """Two tasks and three agents, of which one crashes. One episode is doubtful."""
    folder = tmp_path_factory.mktemp("runs")
    for task, scenario in {"busy": BUSY, "lone": star(transfer())}.items():
        for agent in ("tcp", "fair_share"):
            save_run(folder / f"{task}-{agent}", scenario, agent, SEEDS, task)
        crash = "ZeroDivisionError: division by zero"
        save_run(folder / f"{task}-x", scenario, "tcp", SEEDS, task, name="broken", crash=crash)
    edit_summary(folder / "lone-tcp", lambda s: s["episodes"][3].update(doubts=["steps were late"]))
    write_report([folder], folder / "report.html")
    return folder


def of_charts(page, expression):
    return page.eval_on_selector_all(".chart", f"charts => charts.map(chart => {expression})")


def drawn_drops(page):
    return [sum(counts[1:]) for counts in of_charts(page, "chart.data.at(-1).customdata")]


def saved(runs, name, seed):
    return read_summary(runs / name)["episodes"][seed]


def check_tables_and_charts(page, runs):
    assert "simulated" in page.inner_text("h1")
    board = leaderboard(dc_gym.load_runs(runs))
    assert page.locator(".board tbody th").all_inner_texts() == list(board["agent"])
    best = board.set_index("agent").loc["fair_share"]
    row = page.inner_text(".board tr:has-text('fair_share')")
    assert f"{best.speed_up:.2f}×" in row
    assert f"{best.speed_up_low:.2f}–{best.speed_up_high:.2f}" in row
    assert "10 crashed" in page.inner_text(".board tr:has-text('broken')")
    assert "ZeroDivisionError" in page.inner_text(".card:has-text('broken')")

    episodes = [saved(runs, f"busy-{agent}", 0) for agent in ("tcp", "fair_share")]
    assert drawn_drops(page) == [episode["drops"] for episode in episodes]
    guides = of_charts(page, "chart.layout.shapes.map(shape => shape.x0)")
    for lines, episode in zip(guides, episodes, strict=True):
        assert lines == pytest.approx(0.1 + np.cumsum(episode["jobs"][0]["round_seconds"]))
    axes = "['xaxis', 'yaxis3', 'yaxis4', 'yaxis5'].map(axis => chart.layout[axis].range)"
    first, second = of_charts(page, axes)
    assert first == second
    assert "s0 → h0" in page.locator(".card .details tbody tr").first.inner_text()
    assert page.locator(".card").first.locator(".network .host").count() == 6


def check_controls(page, runs):
    page.select_option("#seed", "2")
    page.uncheck("#agents input[value=broken]")
    settle(page)
    assert page.locator(".card").count() == 2
    assert drawn_drops(page)[0] == saved(runs, "busy-tcp", 2)["drops"]

    whole = of_charts(page, "chart.layout.xaxis.range")
    area = page.locator(".chart .nsewdrag").nth(2)
    area.hover(position={"x": 100, "y": 20})
    page.mouse.down()
    area.hover(position={"x": 300, "y": 20}, force=True)
    page.mouse.up()
    last = "[...document.querySelectorAll('.chart')].at(-1).layout.xaxis.range[0]"
    page.wait_for_function(f"() => {last} > 0")
    settle(page)
    assert "zoom=" in page.url
    first, second = of_charts(page, "chart.layout.xaxis.range")
    assert first == second
    page.click("#whole")
    page.wait_for_function("() => document.querySelector('.chart').layout.xaxis.range[0] == 0")
    settle(page)
    assert of_charts(page, "chart.layout.xaxis.range") == whole
    with page.expect_download() as download:
        page.locator(".save").first.click()
    assert "Simulated seconds" in download.value.path().read_text()

    page.click("#troubles a:has-text('lone, tcp, seed 3')")
    settle(page)
    assert (page.input_value("#task"), page.input_value("#seed")) == ("lone", "3")
    assert "Doubtful: steps were late" in page.inner_text(".card")
    page.select_option("#task", "busy")
    settle(page)
    assert drawn_drops(page) == [saved(runs, "busy-tcp", 3)["drops"]]


def test_the_page_shows_what_was_measured_and_its_controls_work(browser, runs):
    with opened(browser, runs / "report.html") as page:  # once, since opening takes seconds
        check_tables_and_charts(page, runs)
        check_controls(page, runs)


def test_a_page_that_is_out_of_room_says_so_and_fits_a_phone(browser, runs, tmp_path):
    (path := tmp_path / "page.html").write_text(render_page(dc_gym.load_runs(runs), data_bytes=1))
    with opened(browser, path, width=380) as page:
        assert "19 episodes with later seeds are left out" in page.inner_text("#omissions")
        assert page.locator(".chart").count() == 1
        assert "run folder busy-tcp" in page.locator(".card").first.inner_text()
        assert page.evaluate("document.documentElement.scrollWidth") <= 380


def test_classes_are_drawn_when_an_agent_on_show_used_them(browser, runs, tmp_path):
    run = save_run(tmp_path / "run", agent="random", action="cap_priority")
    write_report([run, runs / "busy-tcp"], tmp_path / "page.html")
    saved_classes = pq.read_table(run / "episodes/0000/steps.parquet")["host_class"].to_pylist()
    with opened(browser, tmp_path / "page.html") as page:
        plain, drawn = of_charts(page, "chart.data.find(trace => trace.yaxis == 'y6').z")
        assert np.transpose(drawn).tolist() == saved_classes
        assert np.any(drawn) and not np.any(plain)
        assert "Longest round trip" in page.locator(".chart").first.text_content()
        page.uncheck("#agents input[value=random]")
        settle(page)
        assert "Priority classes" not in page.locator(".chart").text_content()


def test_a_failure_has_its_post_mortem(browser, tmp_path):
    run = save_run(tmp_path / "run", "failures/incast_refused")
    write_report([run], tmp_path / "page.html")
    found = read_summary(run)["episodes"][0]["jobs"][0]["post_mortem"]
    with opened(browser, tmp_path / "page.html") as page:
        assert found["first_cause"] in page.inner_text("#troubles")
        told = page.locator(".post-mortem").first.inner_text()
        assert "Connection refused" in told
        assert all(event["text"] in told for event in found["timeline"])
        [marks] = of_charts(page, "chart.data.find(trace => trace.mode == 'markers').x")
        assert marks == [event["seconds"] for event in found["timeline"]]


@pytest.mark.emulator
@pytest.mark.unhurried
def test_back_ends_are_kept_apart_and_labelled(browser, tmp_path):
    for backend in ("sim", "mininet"):
        save_run(tmp_path / backend, star(transfer()), backend=backend)
    write_report([tmp_path], tmp_path / "page.html")
    with opened(browser, tmp_path / "page.html") as page:
        headings = page.locator("#leaderboard h3").all_inner_texts()
        assert headings == ["Emulated (mininet)", "Simulated (sim)"]
        shown = (page.inner_text("h1") + page.inner_text(".card")).lower()
        assert "simulated" not in shown.replace("simulated time alone", "")
        page.select_option("#backend", "sim")
        settle(page)
        assert "simulated" in page.inner_text(".card h3")


def test_names_stay_text(browser, tmp_path):
    bold, closing, script, comment, formula = NAMES
    links = [{"between": [host, comment]} for host in (bold, closing)]
    scenario = {
        "description": script,
        "topology": {"kind": "graph", "hosts": NAMES[:2], "switches": [comment], "links": links},
        "time_limit": "200ms",
        "jobs": [transfer("9MB", bold, closing, name=bold)],
    }
    for n, (task, agent) in enumerate([(script, bold), (script, closing), (formula, comment)]):
        save_run(tmp_path / f"<i>{n}", scenario, task=task, name=agent)
    save_run(tmp_path / "crash", scenario, task=script, name=formula, crash=script)
    write_report([tmp_path], tmp_path / "page.html")
    with opened(browser, tmp_path / "page.html") as page:
        page.click(f"#troubles a:has-text('{script}, {bold}')")
        settle(page)
        assert page.locator("b, i").count() == 0 and page.locator("script").count() == 3
        assert set(page.locator(".board tbody th").all_inner_texts()) == set(NAMES) - {script}
        assert page.locator("#task option").all_inner_texts() == [script, formula]
        assert page.inner_text("#description") == script
        assert f"{comment} → {closing}" in page.inner_text(".card .details")
        assert page.locator(".ytick text").all_text_contents() == [bold]
        assert page.locator(".y2tick text").all_text_contents() == [bold, closing]
        for panel, start in ((0, f"{bold}: timed out"), (1, f"{bold}: cap 100%")):
            page.locator(".chart .nsewdrag").nth(panel).hover(position={"x": 600, "y": 30})
            page.locator(".hovertext").filter(has_text=start).wait_for()


def test_pauses_are_charted_in_the_order_in_which_they_spread(browser, tmp_path):
    run = save_run(tmp_path / "run", "tasks/roce_victim-v1", "roce:none")
    assert cli_here("report", run, "--output", tmp_path / "report.html").returncode == 0
    with opened(browser, tmp_path / "report.html") as page:
        assert "ports paused for" in page.locator(".card").inner_text()
        find = "(chart) => chart.data.find((t) => t.yaxis === 'y8').text.map((row) => row[0])"
        rows = page.locator(".chart").evaluate(find)
    assert rows.index("h20 → right") < rows.index("left → right") < rows.index("h17 → left")
