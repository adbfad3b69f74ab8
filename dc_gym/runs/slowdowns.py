"""A job's slowdown: the time that it took, over its time alone. Only a finished job has one."""

from typing import Any

from dc_gym.backend import Counters
from dc_gym.scenario.job import Job

ALONE_SOURCE = "simulated"  # on the emulator too, where a run for each job would take minutes


def has_time_alone(job: Job) -> bool:
    return job.scored and job.simulated_by is not None and not any(job.unmodelled())


def times_alone(last: Counters, seed: int, is_fluid: bool = False) -> dict[int, float]:
    """Seconds by the job's index. A job that is many flows has slowdowns of its own."""
    indices = [
        index
        for index, (job, state) in enumerate(zip(last.scenario.jobs, last.jobs, strict=True))
        if state.status == "finished" and has_time_alone(job) and not state.charged_seconds
    ]
    if not indices:
        return {}
    from dc_gym.simulator.alone import simulated_alone  # Numba is slow to import

    try:
        return simulated_alone(last.scenario, indices, seed, is_fluid)
    except Exception:  # a user's unfinished model must not cost an episode that ran for real
        if not any(".py:" in last.scenario.jobs[index].kind for index in indices):
            raise
        return {}


def add_slowdowns(summary: dict[str, Any], alone_seconds: dict[int, float]) -> None:
    for index, job in enumerate(summary["jobs"]):
        job["alone_seconds"] = seconds = alone_seconds.get(index)
        job["slowdown"] = seconds and job["charged_seconds"] / seconds
    slowdowns = (summary["jobs"][index]["slowdown"] for index in alone_seconds)
    summary["worst_slowdown"] = max(slowdowns, default=None)
    summary["alone_source"] = ALONE_SOURCE
