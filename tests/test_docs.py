"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
import subprocess
import sys

import pytest
from typer.main import get_command

import dc_gym
from dc_gym.cli import app
from dc_gym.control.command import make_parser
from dc_gym.host import HostView, JobHint, rows
from dc_gym.task.telemetry.fields import FIELDS
from tests.helpers import ROOT, blocks, cli_here, read_summary

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.emulator
@pytest.mark.unhurried
def test_the_environment_pages_examples_run(tmp_path):
    loop, own_agent = blocks("docs/environment.md", "python")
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


def test_the_report_pages_commands_run_and_the_benchmark_page_loads_them(tmp_path, monkeypatch):
    [commands] = blocks("docs/report.md", "sh")
    for line in commands.splitlines():
        assert cli_here(*shlex.split(line)[1:], cwd=tmp_path).returncode == 0
    assert "fair_share" in (tmp_path / "runs" / "report.html").read_text()

    (tmp_path / "results").mkdir()
    (tmp_path / "runs").rename(tmp_path / "results" / "mine")
    monkeypatch.chdir(tmp_path)
    [analysis] = blocks("docs/benchmark.md", "python")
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


def test_links_lead_to_files_and_headings():
    for page in PAGES:
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            assert target.exists(), f"{page}: {file}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
                slugs = [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]
                assert anchor in slugs, f"{page}: {file}#{anchor}"
