"""A run on the terminal: progress while it lasts, and a table when it is over."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from typing import TYPE_CHECKING, Any

from rich import box
from rich.progress import BarColumn, Progress, ProgressColumn, TaskProgressColumn, TextColumn
from rich.table import Table

from dc_gym.backend import Abilities, Counters
from dc_gym.cli.console import err, out, printable
from dc_gym.cli.post_mortem import failures_of, print_failures
from dc_gym.runs.timeouts import timeout_warning
from dc_gym.scenario.units import rate_text, seconds_text, time_text
from dc_gym.workloads.flows.outcome import SIZE_CLASSES

if TYPE_CHECKING:
    from dc_gym.task.task import Task

_REDRAW_SECONDS = 0.2
_PERCENTILES = "slowdown_p50", "slowdown_p99"
_COMPILED = {  # what each package's kernels are, and how long they take
    "dc_gym.simulator": ("the simulator", "up to half a minute"),
    "dc_gym.task": ("the observations and rewards", "some seconds"),
}


def warm_up(backend: Abilities, task: "Task | None" = None) -> None:
    """Compile what they need, and say so if it is not cached."""
    with announcing_compilation():
        if backend.compiles:
            from dc_gym.simulator.compiler import load_core

            load_core()
        if task is not None:
            task.load_kernels()


def announcing_compilation() -> AbstractContextManager[None]:
    from dc_gym.compiling import noticing_compilation  # Numba is slow to import

    def announce(module: str) -> None:
        for package in filter(module.startswith, _COMPILED):
            _announce_once(*_COMPILED[package])

    return noticing_compilation(announce)


@cache
def _announce_once(what: str, wait: str) -> None:
    err.print(f"Compiling {what}. This takes {wait}, and is cached for next time.", soft_wrap=True)


def progress_line(*columns: ProgressColumn, auto_refresh: bool = False) -> Progress:
    """On a terminal only, and gone when it ends. By default, no thread redraws it."""
    quiet = not err.is_terminal
    return Progress(*columns, console=err, transient=True, auto_refresh=auto_refresh, disable=quiet)


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[Counters], None]]:
    """Yields the function to call after each step."""
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TextColumn("{task.fields[note]}", markup=False),
    )
    # Redrawn between steps, not from a thread that could hold up the agent.
    with progress_line(*columns) as progress:
        task = progress.add_task(title, total=1.0, note="starting the workers")
        next_redraw = 0.0  # by the wall clock, which a simulation outruns

        def update(counters: Counters) -> None:
            nonlocal next_redraw
            if (now := time.monotonic()) >= next_redraw:
                next_redraw, jobs = now + _REDRAW_SECONDS, counters.jobs
                caps = counters.host_cap_bps / counters.scenario.topology.host_rates_bps
                note = (
                    f"{counters.seconds:4.1f} s  caps {caps.min():.2f}–{caps.max():.2f}  "
                    f"{counters.port_drops.sum():.0f} drops"
                )
                done = sum(1.0 if job.ended else job.progress for job in jobs) / len(jobs)
                progress.update(task, completed=done, note=note, refresh=True)

        yield update


def print_episodes(episodes: list[dict[str, Any]]) -> None:
    table = new_table("seed", "job", "status", "seconds", "slowdown", "MB sent", "")
    for episode in episodes:
        for index, job in enumerate(episode["jobs"]):
            figures = (
                seconds_text(job["seconds"]),
                _times(job.get("slowdown")),
                f"{job['bytes_sent'] / 1e6:,.{1 if job['bytes_sent'] >= 1e5 else 3}f}",
            )
            seed = "" if index else str(episode["seed"])
            table.add_row(seed, job["name"], job["status"], *figures, _remarks(job))
        score = (
            "none" if episode["score_seconds"] is None else seconds_text(episode["score_seconds"])
        )
        pace = f"{episode['late_steps']}/{episode['steps']} steps late"
        totals = f"{episode['drops']} drops, {'simulated' if episode.get('simulated') else pace}"
        if episode.get("pause_seconds"):
            totals = f"{time_text(episode['pause_seconds'])} of pauses, {totals}"
        is_whole = all(job["status"] == "finished" for job in episode["jobs"])
        worst = _times(episode.get("worst_slowdown"), "worst " if is_whole else "worst ≥ ")
        basis = "" if is_whole or score == "none" else "penalised"
        table.add_row("", "score", basis, score, worst, "", totals, style="bold")
    out.print(table, soft_wrap=False)
    if any(episode.get("worst_slowdown") for episode in episodes):
        out.print("A slowdown is a job's time over its simulated time alone.", style="dim")
    _print_slowdowns(episodes)
    for episode in episodes:
        for reason in episode["doubts"]:
            out.print(f"seed {episode['seed']}: warning: {reason}", style="yellow")
        if warning := timeout_warning(episode["jobs"]):
            out.print(f"seed {episode['seed']}: {printable(warning)}", style="yellow")
    print_failures(failures_of(episodes))


def _print_slowdowns(episodes: list[dict[str, Any]]) -> None:
    table = new_table("seed", "job", "flow size", "flows", "unfinished", "median\nslowdown", "p99")
    for episode in episodes:
        for job in (job for job in episode["jobs"] if "by_size" in job):
            whose = [str(episode["seed"]), job["name"]]
            for name, own in (job["by_size"] | {"all": job}).items():
                if own["flow_count"]:
                    counts = f"{own['flow_count']:,}", f"{own['unfinished_flows']:,}"
                    ratios = (_times(own[key]) or "unfinished" for key in _PERCENTILES)
                    table.add_row(*whose, SIZE_CLASSES.get(name, name), *counts, *ratios)
                    whose = ["", ""]
    if table.rows:
        out.print("", table, soft_wrap=False)


def new_table(*titles: str) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for title in titles:
        is_text = title in ("job", "status", "flow size", "")
        table.add_column(title, justify="left" if is_text else "right", overflow="fold")
    return table


def _times(ratio: float | None, prefix: str = "") -> str:
    return "" if ratio is None else f"{prefix}{ratio:,.2f}"


def _remarks(job: dict[str, Any]) -> str:
    remarks = []
    if metric := job.get("metric"):
        remarks.append(f"{metric['rows']} {metric['name']} {metric['value']:.3f}")
    if job.get("goodput_bps") is not None:
        remarks.append(f"goodput {rate_text(job['goodput_bps'])}")
    if job.get("iteration_seconds"):
        whole, exposed = time_text(job["iteration_seconds"]), time_text(job["exposed_seconds"])
        remarks.append(f"iteration {whole}, {exposed} exposed")
    if job.get("queries"):
        median, p99 = time_text(job["query_median_seconds"]), time_text(job["query_p99_seconds"])
        remarks.append(f"query median {median}, p99 {p99}")
    return ", ".join(remarks)
