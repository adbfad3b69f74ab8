"""SynapseML's two drivers on both back ends, and a deadline that the machine misses."""

import os

import pytest

import dc_gym
from benchmarks.failure_cases import outcomes
from tests.helpers import boosting, star

BACKENDS = ["sim", pytest.param("mininet", marks=pytest.mark.emulator)]
NEWER = {"jobs.model.driver.version": "newer"}


def first_job(case, overrides, backend, agent="tcp"):
    scenario = dc_gym.load_scenario(f"failures/{case}", overrides)
    return outcomes(scenario, agent, 1, backend)[0]


@pytest.mark.parametrize("backend", BACKENDS)
def test_after_its_timeout_the_released_driver_lets_a_late_task_connect_and_hang(backend):
    job = first_job("missing_task", {"time_limit": "2500ms"}, backend)
    assert job["status"] == "timed_out"
    timeline = job["post_mortem"]["timeline"]
    [gave_up] = [entry for entry in timeline if "left its port open" in entry["text"]]
    connected = [entry for entry in timeline if entry["text"].startswith("connected")]
    assert sum(entry["times"] for entry in connected) == 4
    assert max(entry["last_seconds"] for entry in connected) > gave_up["seconds"]


@pytest.mark.parametrize("backend", BACKENDS)
def test_the_newer_driver_refuses_that_task_unless_it_is_in_barrier_mode(backend):
    once = NEWER | {"jobs.model.driver.task_attempts": 1, "time_limit": "20s"}
    assert "Connection refused" in first_job("missing_task", once, backend)["error"]
    barrier = once | {"jobs.model.driver.barrier": True}
    assert first_job("missing_task", barrier, backend)["status"] == "finished"


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize(("overrides", "agent"), [(NEWER, "tcp"), ({}, "fair_share")])
def test_the_newer_driver_and_fair_share_each_cure_the_barrier_race(backend, overrides, agent):
    small = {"jobs.model.rounds": 1, "jobs.collect.size": "2500kB"}
    assert first_job("incast_barrier", overrides | small, backend, agent)["status"] == "finished"


@pytest.mark.emulator
def test_a_deadline_missed_for_want_of_a_core_is_blamed_on_the_machine():
    spin = ["sh", "-c", "for _ in $(seq 30); do while :; do :; done & done; wait"]
    job = boosting(workers=3, start="300ms", driver={"host": "h3", "timeout": "5ms"})
    job["driver"]["task_attempts"] = 1
    scenario = star(job, {"kind": "command", "hosts": ["h3"], "command": spin})
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        jobs = outcomes(scenario, "tcp", 4)
    finally:
        os.sched_setaffinity(0, cores)
    reports = [job["post_mortem"] for job in jobs if job["status"] == "failed"]
    blamed = [report for report in reports if "this machine, not the net" in report["first_cause"]]
    assert blamed, reports
    assert "Stop other work" in blamed[0]["remedies"][0]
