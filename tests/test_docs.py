"""The manual's examples run, and its links lead somewhere, and it stays short."""

import re
import shlex
import subprocess
import sys

import pytest
from typer.main import get_command

import dc_gym
from dc_gym.cli.commands import app
from dc_gym.control.command import make_parser
from dc_gym.files.documents import parse_yaml
from dc_gym.host import HostView, JobHint, rounds, rows
from dc_gym.task.telemetry.fields import FIELDS
from tests.helpers import ROOT, blocks, cli_here, read_summary, star, transfer, write_scenario

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
MOST_PAGES, MOST_WORDS = 20, 33_000


def test_the_manual_stays_short():
    assert len(PAGES) <= MOST_PAGES
    assert sum(len(page.read_text().split()) for page in PAGES) <= MOST_WORDS


def test_the_readme_leads_to_every_page():
    readme, *pages = PAGES
    assert [page.name for page in pages if f"(docs/{page.name})" not in readme.read_text()] == []


@pytest.mark.parametrize("page", ["scenarios", "workloads", "simulator", "failures", "roce", "llm"])
def test_the_example_scenarios_load(page, tmp_path):
    examples = blocks(f"docs/{page}.md", "yaml")
    assert examples
    (tmp_path / "train.csv").write_text("age,zip,churned\n" + "30,1,yes\n40,2,no\n" * 20)
    (tmp_path / "flows.csv").write_text("src,dst\nh0,h1\n")
    (tmp_path / "fat.txt").write_text("3 1 2\n2\n0 2 100Gbps 1us 0\n1 2 100Gbps 1us 0\n")
    (tmp_path / "flow.txt").write_text("1\n0 1 3 100 5000 2\n")
    for example in examples:  # each shows only the section that it is about
        document = star(transfer(), hosts=8) | parse_yaml(example, "example")
        assert dc_gym.load_scenario(write_scenario(tmp_path, document)).draw(0).jobs


@pytest.mark.emulator
@pytest.mark.unhurried
def test_the_environment_pages_examples_run(tmp_path):
    loop, own_agent, _ = blocks("docs/environment.md", "python")
    assert float(subprocess.check_output([sys.executable, "-c", loop])) > 0

    (tmp_path / "mine.py").write_text(own_agent)
    [command] = blocks("docs/environment.md", "sh")
    assert cli_here(*shlex.split(command)[1:], "--output", "run", cwd=tmp_path).returncode == 0
    [episode] = read_summary(tmp_path / "run")["episodes"]
    assert episode["return"] == -episode["drops"]


@pytest.mark.emulator
@pytest.mark.unhurried
def test_the_readmes_example_runs():
    [example] = blocks("README.md", "python")
    exec(example, names := {})
    assert names["info"]["seconds"] > 0


def test_the_observation_pages_examples_run_and_it_lists_every_field(capsys, tmp_path):
    rule, example = blocks("docs/observations.md", "python")
    exec(example, {})
    assert float(capsys.readouterr().out) > 0
    page = (ROOT / "docs" / "observations.md").read_text()
    fields = *FIELDS, *rows.FIELDS["hinted"], *HostView._fields, *JobHint._fields
    assert [field for field in fields if f"`{field}`" not in page] == []

    (tmp_path / "demote.py").write_text(rule)
    [command] = blocks("docs/observations.md", "sh")
    assert (
        "tier host" in cli_here(*shlex.split(command)[1:], "--output", "run", cwd=tmp_path).stdout
    )
    assert dc_gym.load_runs(tmp_path / "run")[["tier", "action"]].values.tolist() == [
        ["host", "cap_priority"]
    ]


def test_the_congestion_pages_example_runs_and_it_lists_every_field():
    [example] = blocks("docs/congestion.md", "python")
    exec(example, names := {})
    assert names["info"]["seconds"] > 0
    page = (ROOT / "docs" / "congestion.md").read_text()
    assert [field for field in rounds.FIELDS["hinted"] if f"`{field}`" not in page] == []


def test_the_llm_pages_answers_are_what_its_commands_give(tmp_path):
    [scenario], [agent] = blocks("docs/llm.md", "yaml"), blocks("docs/llm.md", "python")
    bundled = parse_yaml((ROOT / "inputs/llm.yaml").read_text(), "llm")
    assert parse_yaml(scenario, "example").items() <= bundled.items()
    (tmp_path / "first.py").write_text(agent)
    rows = re.findall(r"\| `(.*)` \| (\d+) ms \|", (ROOT / "docs/llm.md").read_text())
    assert len(rows) == 9
    for number, (options, milliseconds) in enumerate(rows):
        words = shlex.split(options.replace("ALONE", "--set jobs.neighbour=null"))
        cli_here("run", "llm", "--backend", "flow", *words, "--output", number, cwd=tmp_path)
        mine = read_summary(tmp_path / str(number))["episodes"][0]["jobs"][0]
        assert 1e3 * mine["iteration_seconds"] == pytest.approx(int(milliseconds), abs=1), options


def test_the_runs_pages_commands_run_and_pandas_loads_them(tmp_path, monkeypatch):
    commands, _ = blocks("docs/runs.md", "sh")
    for line in commands.splitlines():
        assert cli_here(*shlex.split(line)[1:], cwd=tmp_path).returncode == 0
    assert "fair_share" in (tmp_path / "runs" / "report.html").read_text()

    monkeypatch.chdir(tmp_path)
    [analysis] = blocks("docs/runs.md", "python")
    exec(analysis, names := {})
    assert len(names["frame"]) == 6


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_in_the_manual_has_the_flags_it_is_given(page):
    program = get_command(app)
    for line in "".join(blocks(page, "sh")).splitlines():
        if line.startswith("dc-gym "):
            _, name, *words = shlex.split(line, comments=True)
            flags = {flag for option in program.commands[name].params for flag in option.opts}
            if name == "control":
                flags = set(re.findall(r"--[\w-]+", make_parser().format_help()))
            assert {word for word in words if word.startswith("--")} <= flags, line


def test_every_benchmark_that_a_page_names_exists():
    manual = "".join(page.read_text() for page in PAGES)
    named = set(re.findall(r"\bbenchmarks[./](\w+)", manual))
    assert named
    assert named <= {path.stem for path in ROOT.glob("benchmarks/*")}


def test_every_figure_is_shown():
    manual = "".join(page.read_text() for page in PAGES)
    figures = [figure.name for figure in ROOT.glob("docs/figures/*")]
    assert [name for name in figures if f"figures/{name})" not in manual] == []


def test_every_public_name_is_documented():
    manual = "".join(page.read_text() for page in PAGES)
    assert [name for name in dc_gym.__all__ if not re.search(rf"\b{name}\b", manual)] == []


def test_links_lead_to_files_and_headings():
    for page in (*PAGES, ROOT / "CHANGELOG.md"):
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            assert target.exists(), f"{page}: {file}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
                slugs = [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]
                assert anchor in slugs, f"{page}: {file}#{anchor}"
