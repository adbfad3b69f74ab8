"""How often each failure case fails as described, and how often its control and cure pass."""

import sys
from typing import Any

import dc_gym
from benchmarks.common import spread
from dc_gym.diagnose.post_mortem import post_mortem
from dc_gym.runs.episode import Steps, steps_of

REFUSED = "ConnectionRefusedError: [Errno 111] Connection refused"
# For each case: words in the error that its user sees (None if it hangs), its true cause, and words
# that name it.
CASES = {
    "incast_refused": (REFUSED, "incast", "s0->h0"),
    "incast_barrier": (REFUSED, "incast", "before task 3"),
    "allreduce_refused": (REFUSED, "incast", "dialled in time"),
    "crash_refused": (REFUSED, "worker_crash", "task 1.0 on h2: killed by SIGSEGV"),
    "categorical_crash": (REFUSED, "worker_crash", "killed by SIG"),
    "late_worker": (REFUSED, "timeout", "task 2 had not dialled"),
    "missing_task": (None, "timeout", "task 2 had not dialled"),
    "barrier_race": (REFUSED, "rendezvous_closed", "before task 3"),
    "out_of_memory": ("alloc", "out_of_memory", "rank 3"),
    "port_in_use": (REFUSED, "port_in_use", "Binding port"),
    "native_library": ("lib_lightgbm.so: file too short", "native_library", "on h2"),
    "peer_hang": ("watchdog", "peer_lost", "rank 0 on h0: stopped after"),
    "xgboost_worker_lost": ("SIGABRT", "worker_crash", "rank 2"),
}


def as_described(case: str, job: dict[str, Any]) -> bool:
    error, cause, words = CASES[case]
    return (
        job["status"] == ("failed" if error else "timed_out")
        and (error is None or error in job["error"])
        and job["post_mortem"]["cause"] == cause
        and words in job["post_mortem"]["first_cause"]
    )


def outcomes(
    scenario: Any, agent_name: str, runs: int, backend: str = "mininet"
) -> list[dict[str, Any]]:
    """How the first job ends, for each seed. The episode is left there, whatever the others do."""
    with dc_gym.DataCenterEnv(scenario, backend) as env:
        agent = dc_gym.load_agent(agent_name, env)
        return [first_outcome(steps_of(env, agent, seed)) for seed in range(runs)]


def first_outcome(steps: Steps) -> dict[str, Any]:
    history = []
    for _, info in steps:
        history.append(info["counters"])
        if info["counters"].jobs[0].ended:
            break
    job = info["jobs"][0]
    return job if job["status"] == "finished" else job | {"post_mortem": post_mortem(0, history)}


def finished(scenario: Any, agent: str, runs: int) -> str:
    return f"{sum(job['status'] == 'finished' for job in outcomes(scenario, agent, runs))}/{runs}"


def main(cases: list[str]) -> None:
    for case in cases:
        name, runs = f"failures/{case}", 20 if case.startswith("incast") else 10
        jobs = outcomes(name, "tcp", runs)
        hits = sum(as_described(case, job) for job in jobs)
        seconds = spread([job["seconds"] for job in jobs], " s", 1)
        control = dc_gym.load_scenario(name, dc_gym.load_scenario(name).draw(0).control)
        line = f"{case}: {hits}/{runs} as described, after {seconds}"
        line += f"; control {finished(control, 'tcp', runs)} finished"
        if case.startswith("incast"):
            line += f"; fair_share {finished(name, 'fair_share', runs)} finished"
        print(line, flush=True)
        for job in jobs:
            if not as_described(case, job):
                print(
                    "  instead:",
                    job["status"],
                    job["error"],
                    job.get("post_mortem", {}).get("first_cause"),
                )


if __name__ == "__main__":
    main(sys.argv[1:] or list(CASES))
