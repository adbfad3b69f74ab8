"""How soon must the senders of `incast_refused` be capped for its collect to finish in time?

    python -m benchmarks.late_caps [EPISODES]

Beside tcp and the shipped policies, three rules hold each sender to its exact share of the port.
They differ only in the sign that they wait for.
"""

import sys

import numpy as np

import dc_gym
from benchmarks.common import RIVALS
from dc_gym.runs.episode import last_info, steps_of

FIRST_SEED, BOOKING = 5000, 0.99
SIGNS = {
    "capped after a loss": lambda counters: counters.host_retransmits + counters.host_timeouts > 0,
    "capped once it has data": lambda counters: counters.host_backlog_bytes > 0,
    "capped once it is connected": lambda counters: counters.host_connections > 0,
}


class ExactShare:
    def __init__(self, sign, scenario):
        _, collect = scenario.jobs
        self.sign, self.cap = sign, BOOKING / len(collect.senders)
        self.is_sender = np.isin(scenario.topology.hosts, collect.senders)

    def reset(self, seed):
        self.is_capped = np.zeros_like(self.is_sender)

    def act(self, observation, info):
        if "counters" in info:
            self.is_capped |= self.is_sender & self.sign(info["counters"])
        return np.where(self.is_capped, self.cap, 1).astype(np.float32)


def outcome(backend, name, seeds):
    with dc_gym.DataCenterEnv("failures/incast_refused", backend) as env:
        env.reset(seed=0)
        sign = SIGNS.get(name)
        agent = ExactShare(sign, env.scenario) if sign else dc_gym.load_agent(name, env)
        ends = [last_info(steps_of(env, agent, seed))["counters"] for seed in seeds]
    failed = sum(end.jobs[0].status == "failed" for end in ends)
    finished = sum(all(job.status == "finished" for job in end.jobs) for end in ends)
    done = [end.jobs[1].progress for end in ends]
    return (
        f"the workers fail in {failed} and both jobs finish in {finished} of {len(ends)}; the "
        f"collect is {min(done):.0%} to {max(done):.0%} done; "
        f"{np.median([end.host_timeouts.sum() for end in ends]):.0f} time-outs, and "
        f"{np.median([end.port_sent_bytes.max() for end in ends]) / 1e6:.1f} MB through the port"
    )


def main(episodes="4"):
    seeds = range(FIRST_SEED, FIRST_SEED + int(episodes))
    for backend, label in (("sim", "simulated"), ("mininet", "emulated")):
        for name in ("tcp", *RIVALS, *SIGNS):
            print(f"{name}, {label}: {outcome(backend, name, seeds)}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
