"""Do the policies do harm? One simulated episode on each of many clusters that they never met.

    python -m benchmarks.unseen_clusters [COUNT] [AGENT ...]

`luck` is tcp again, with the same jobs but other chance events in the network. A cluster on which
a policy was over 5% slower is played again with several such seeds, to tell harm from luck.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
from scipy import stats

import dc_gym
from benchmarks.common import RIVALS, log_job_seconds
from dc_gym.env.random_clusters import random_cluster

# Seeds from 6,000 to 7,999 guided the design, so they are no longer unseen.
FIRST_SEED, REPLAYS = 8000, 6
AGENTS = (*RIVALS, *RIVALS.values())
SLOWER = np.log(1.05)


def fixed_jobs(seed):
    return dc_gym.load_scenario(random_cluster(seed)).draw(seed).to_dict()


def gains(agents, seed):
    """For each agent, the log of each job's time under tcp over its time under that agent."""
    env = dc_gym.DataCenterEnv(fixed_jobs(seed), "sim", observation=lambda before, after: [0])
    tcp = log_job_seconds(env, "tcp", 0)
    found = {agent: tcp - log_job_seconds(env, agent, 0) for agent in agents}
    slower = [agent for agent, own in found.items() if own.mean() < -SLOWER and "ppo" in agent]
    again = {
        agent: np.mean([log_job_seconds(env, agent, other) for other in range(1, REPLAYS + 1)])
        for agent in (["tcp", *slower] if slower else [])
    }
    found["luck"] = tcp - log_job_seconds(env, "tcp", 1)
    return found, {agent: again["tcp"] - again[agent] for agent in slower}


def main(count="200", *agents):
    seeds = range(FIRST_SEED, FIRST_SEED + int(count))
    with ProcessPoolExecutor() as pool:
        results = list(pool.map(partial(gains, agents or AGENTS), seeds))
    for agent in results[0][0]:
        of_jobs = [found[agent] for found, _ in results]
        scores = np.array([each.mean() for each in of_jobs])
        lasting = sum(again.get(agent, 0) < -SLOWER for _, again in results)
        low, high = np.exp(stats.ttest_1samp(scores, 0).confidence_interval())
        replayed = {
            seed: f"{np.exp(again[agent]):.2f}×"
            for seed, (_, again) in zip(seeds, results, strict=True)
            if agent in again
        }
        print(
            f"{agent}, simulated: {np.exp(scores.mean()):.3f}× [{low:.3f}, {high:.3f}]; "
            f"over 5% slower in {np.sum(scores < -SLOWER)} and over 15% in "
            f"{np.sum(scores < -np.log(1.15))} of {count}; at worst {np.exp(-scores.min()):.2f} "
            f"times tcp's score; a job's time over tcp's, 99th percentile: "
            f"{np.exp(-np.percentile(np.concatenate(of_jobs), 1)):.2f}"
        )
        if replayed:
            print(f"  over 5% slower in the replays too: {lasting} of {replayed}")


if __name__ == "__main__":
    main(*sys.argv[1:])
