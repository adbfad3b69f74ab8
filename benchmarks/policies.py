"""The shipped policies against tcp and the best rules of their tiers, simulated."""

from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import cache, partial
from unittest.mock import patch

import numpy as np

import dc_gym
from benchmarks.common import (
    PLAIN,
    RIVALS,
    Names,
    log_job_seconds,
    run_commands,
    simulated_env,
    stream_log_score,
)
from dc_gym.env.random_clusters import random_cluster
from dc_gym.env.random_scenarios import random_scenario
from dc_gym.host.agent_file import open_agent, policy_agent
from dc_gym.host.policy import PROMOTION_MARGIN
from dc_gym.runs.intervals import estimate

PARTS = ("no caps", "plain switches", "no promotion margin")
LUCK = "tcp again"  # with the same jobs, but other chance events
REPLAYS, SLOWER = 6, np.log(1.05)


def uncapped(name):
    """Its first output always asks for the whole link."""
    *layers, last = (policy := open_agent(name).policy).layers
    last = replace(last, biases=np.add(last.biases, [100, 0]))
    return policy_agent(replace(policy, layers=(*layers, last)))


def log_score(name, part, episode):
    margin = 0 if part == "no promotion margin" else PROMOTION_MARGIN
    with patch("dc_gym.host.policy.PROMOTION_MARGIN", margin):
        agent = uncapped(name) if part == "no caps" else name
        return stream_log_score(agent, PLAIN if part == "plain switches" else {}, 3000, episode)


def parts(policies: Names = None, episodes: int = 48):
    """What each part of a shipped policy is worth on the six streams. Others are played whole."""
    with ProcessPoolExecutor() as pool:

        @cache
        def log_scores(name, part="whole"):
            return np.array(list(pool.map(partial(log_score, name, part), range(episodes))))

        tcp = log_scores("tcp")
        for name in policies or RIVALS:
            whole, rival = log_scores(name), log_scores(RIVALS[f"ppo_{open_agent(name).tier}"])
            print(f"{name}, simulated: {estimate(tcp - whole)} times as fast as tcp")
            print(f"  best rule: {estimate(tcp - rival)}; margin: {estimate(rival - whole)}")
            for part in PARTS if name in RIVALS else ():
                own = log_scores(name, part)
                print(f"  {part}: {estimate(tcp - own)}; of the whole: {estimate(whole - own)}")


def gains(draw, agents, seed):
    """By agent: each job's log speed-up, and the score's in the replays if it needed any."""
    env = simulated_env(dc_gym.load_scenario(draw(seed)).draw(seed).to_dict())

    @cache
    def replayed(agent):
        return np.mean([log_job_seconds(env, agent, other) for other in range(1, REPLAYS + 1)])

    tcp = log_job_seconds(env, "tcp", 0)
    found = {LUCK: (tcp - log_job_seconds(env, "tcp", 1), 0)}
    for agent in agents:
        own = tcp - log_job_seconds(env, agent, 0)
        found[agent] = own, replayed("tcp") - replayed(agent) if own.mean() < -SLOWER else 0
    return found


def unseen(agents: Names = None, count: int = 200, scenarios: bool = False):
    """One episode on each of many random clusters, or random scenarios, that no training met.

    Where an agent was over 5% slower, the same jobs are replayed with other chance events.
    """
    # Clusters from 6,000 to 7,999 guided the design, so they are no longer unseen.
    draw, first = (random_scenario, 2000) if scenarios else (random_cluster, 8000)
    play = partial(gains, draw, agents or (*RIVALS, *RIVALS.values()))
    with ProcessPoolExecutor() as pool:
        results = list(pool.map(play, range(first, first + count)))
    for agent in results[0]:
        of_jobs, replays = zip(*(found[agent] for found in results), strict=True)
        scores = np.array([each.mean() for each in of_jobs])
        lasting = f", in the replays too in {np.sum(np.less(replays, -SLOWER))}" * (agent != LUCK)
        print(
            f"{agent}, simulated: {estimate(scores)}; of {count}, over 5% slower in "
            f"{np.sum(scores < -SLOWER)}{lasting}, "
            f"and over 15% in {np.sum(scores < -np.log(1.15))}; at worst "
            f"{np.exp(-scores.min()):.2f} times tcp's score; a job's time over tcp's, 99th "
            f"percentile: {np.exp(-np.percentile(np.concatenate(of_jobs), 1)):.2f}"
        )


if __name__ == "__main__":
    run_commands(parts, unseen)
