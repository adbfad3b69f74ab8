"""What `incast_barrier` depends on: `python -m benchmarks.barrier_race [BACKEND] [RUNS]`."""

import sys

import dc_gym
from benchmarks.failure_cases import REFUSED, outcomes

ONE_SWITCH = {"kind": "star", "hosts": 16, "rate": "10Mbit", "buffer": "256kB"}
VARIANTS = {
    "as bundled": {},
    "the newer driver": {"jobs.model.driver.version": "newer"},
    "all tasks start at once": {"faults": []},
    "one switch": {"faults": [], "topology": ONE_SWITCH},
    "one switch, 42 packets": {
        "faults": [],
        "topology": ONE_SWITCH | {"buffer": "64kB", "buffer_counts": "packets"},
    },
}


def main(backend: str = "mininet", runs: str = "20") -> None:
    for name, overrides in VARIANTS.items():
        scenario = dc_gym.load_scenario("failures/incast_barrier", overrides)
        for agent in ("tcp", "fair_share"):
            jobs = outcomes(scenario, agent, int(runs), backend)
            refused = sum(REFUSED in (job["error"] or "") for job in jobs)
            finished = sum(job["status"] == "finished" for job in jobs)
            print(f"{name}, {agent}: {refused} refused, {finished} trained, of {runs}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
