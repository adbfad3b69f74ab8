"""A benchmark on the terminal: progress while it lasts, and its tables when it stops."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import timedelta
from functools import partial
from pathlib import Path

from rich import box
from rich.cells import cell_len
from rich.progress import BarColumn, TextColumn
from rich.table import Table

from dc_gym.backend import abilities_of
from dc_gym.bench import tables
from dc_gym.bench.duration import least_seconds
from dc_gym.bench.folder import BenchmarkFolder, open_benchmark
from dc_gym.bench.locks import machine_lock
from dc_gym.bench.plan import Plan
from dc_gym.bench.player import make_env
from dc_gym.bench.pool import Turn
from dc_gym.bench.schedule import interleave, play_turns
from dc_gym.bench.statistics import by_task, leaderboard
from dc_gym.bench.supervision import local_executor
from dc_gym.bench.trial import try_loading
from dc_gym.cli.console import err, out, printable
from dc_gym.cli.display import progress_line, warm_up
from dc_gym.errors import InputError, MachineError
from dc_gym.linux.syscalls import usable_cores
from dc_gym.runs.frames import REFERENCE, load_runs
from dc_gym.training.cluster import prepare, ray_executor
from dc_gym.viz.bench_outputs import write_outputs

_CLUSTER_EPISODES_AT_ONCE = 1024
_LEAST_NAME_WIDTH = 10
_LOG_SECONDS = 10  # between lines of progress where there is no terminal
_WAITING = "Waiting for another benchmark on this machine."
_ROOM = ("task", "agent", "score (s)", "bound (s)", "all finished")
_BY_TASK = ("task", "tier", "agent", "speed-up", "worst job", "failed")
_LEADERBOARD = ("tier", "agent", "n", "score (s)", "speed-up", "worst job", "failed")


def run_benchmark(plan: Plan, path: Path, ray_address: str | None) -> None:
    if ray_address:
        prepare(ray_address)
    trial = try_loading(plan)
    with open_benchmark(path, plan, trial) as folder:
        waiting = {}
        _say(f"Saving in {path}. To resume, repeat the command with that as --output.")
        for backend in dict.fromkeys(run.backend for run, _ in trial.ready):
            turns = interleave([run for run, _ in trial.ready if run.backend == backend])
            waiting[backend] = [turn for turn in turns if not folder.has(*turn)]
            saved = len(turns) - len(waiting[backend])
            _say(f"{backend}: {len(waiting[backend])} episodes to play, {saved} already saved")
            if abilities_of(backend).wall_clock:
                _foretell(backend, waiting[backend])
        for task in {run.task.name: run.task for run in plan.runs}.values():
            for warning in task.template.warnings:
                _say(f"task {task.name}: {warning}")
        for warning in folder.warnings:
            _say(warning)
        try:
            for backend, turns in waiting.items():
                if turns:
                    _play(backend, turns, folder, ray_address)
        except (KeyboardInterrupt, MachineError):
            if not folder.is_empty:
                _say("Stopped early. The tables hold the episodes so far.")
                with suppress(InputError):  # the first error is the one to tell
                    _conclude(folder)
            raise
        if folder.is_empty and folder.not_run:
            raise MachineError("task {task} on {backend}: {reason}".format(**folder.not_run[-1]))
        _conclude(folder)


def _foretell(backend: str, turns: list[Turn]) -> None:
    if (minutes := round(least_seconds(turns) / 60)) > 1:
        time_text = f"{minutes} minutes" if minutes < 120 else f"{minutes / 60:.1f} hours"
        _say(
            f"{backend}: the jobs alone will take at least {time_text}. For less, give --episodes, "
            "--task or --backend sim; the rest can be added later."
        )


def _play(backend: str, turns: list[Turn], folder: BenchmarkFolder, address: str | None) -> None:
    abilities = abilities_of(backend)
    with ExitStack() as stack:
        if address and not abilities.wall_clock:
            executor, at_once = partial(ray_executor, address), _CLUSTER_EPISODES_AT_ONCE
        else:
            stack.enter_context(machine_lock(backend, partial(_say, _WAITING)))
            warm_up(abilities, make_env(turns[0][0], backend).task)  # once, for all the workers
            workers = 1 if abilities.wall_clock else min(usable_cores(), len(turns))
            at_once = 1 if abilities.wall_clock else 2 * workers  # so none idles while we save
            executor = partial(local_executor, workers)
        with _progress(backend, len(turns)) as update:
            play_turns(turns, folder, executor, at_once, update)


def _say(text: str) -> None:
    err.print(printable(text), soft_wrap=True)


@contextmanager
def _progress(backend: str, total: int) -> Iterator[Callable[[int], None]]:
    """Redrawn only when an episode ends, so that it never competes with an emulated one."""
    started = time.monotonic()
    next_line = started + _LOG_SECONDS
    with progress_line(BarColumn(), TextColumn("{task.description}")) as progress:
        bar = progress.add_task(f"{backend}: 0/{total} episodes", total=total)

        def update(left: int) -> None:
            nonlocal next_line
            now, done = time.monotonic(), total - left
            time_left = timedelta(seconds=round((now - started) / done * left))
            text = f"{backend}: {done}/{total} episodes, about {time_left} left"
            progress.update(bar, completed=done, description=text, refresh=True)
            if not err.is_terminal and (now >= next_line or not left):
                next_line = now + _LOG_SECONDS
                _say(text)

        yield update


def _conclude(folder: BenchmarkFolder) -> None:
    frame = load_runs(folder.path)
    board, tasks, notes = leaderboard(frame), by_task(frame), tables.notes(frame, folder.not_run)
    notes += folder.notes
    for table in write_outputs(folder.path, frame, board, tasks, notes):
        _print(table)
    doubts = ("doubtful",) * bool(frame["doubtful"].any())  # a terminal is narrow
    if len(bounded := tasks[(tasks["agent"] == REFERENCE) & tasks["bound_seconds"].notna()]):
        for table in tables.tabulate(bounded, _ROOM, "Room for gains"):
            _print(table)
    if frame["task"].nunique() > 1:
        for table in tables.tabulate(tasks, _BY_TASK + doubts, "By task"):
            _print(table)
    for table in tables.tabulate(board, _LEADERBOARD + doubts, "Leaderboard"):
        _print(table)
    for note in notes:
        out.print(printable(note), style="yellow")
    out.print(printable(f"Tables and figures are in {folder.path}"))


def _print(table: tables.Table) -> None:
    shown = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, padding=(0, 0, 0, 1))
    for name in map(_heading, table.header):
        if name in tables.TEXT_COLUMNS:
            shown.add_column(name, overflow="fold")
        else:
            shown.add_column(name, justify="right", no_wrap=True)
    for row in table.rows:
        shown.add_row(*map(printable, row))
    if (width := _least_width(table)) > out.width:  # to fit it, Rich would drop the names
        shown.width = width
    out.print(table.title, style="bold")
    out.print(shown, soft_wrap=False, crop=False)
    out.print()


def _heading(name: str) -> str:
    """A long swept key takes a line for each part, which leaves room for the tasks' names."""
    return name.replace(".", ".\n") if len(name) > 2 * _LEAST_NAME_WIDTH else name


def _least_width(table: tables.Table) -> int:
    """With every figure whole, and names folded no further than they can be read."""
    width = 0
    for name, *cells in zip(table.header, *table.rows, strict=True):
        longest = max(cell_len(printable(cell)) for cell in (*_heading(name).split("\n"), *cells))
        width += 2 + (min(longest, _LEAST_NAME_WIDTH) if name in tables.TEXT_COLUMNS else longest)
    return width - 1  # the last column has no gap after it
