"""What each part of a shipped policy is worth, simulated on the six streams of the suite `cluster`.

    python -m benchmarks.policy_parts [POLICY ...]

With policies, such as those of other seeds or recipes, it plays those instead.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import cache, partial
from unittest.mock import patch

import numpy as np
from scipy import stats

from benchmarks.common import RIVALS, log_job_seconds
from benchmarks.tune_cluster import STREAMS, env_for
from dc_gym.host.actions import class_of
from dc_gym.host.agent_file import AgentFile, open_agent, policy_agent
from dc_gym.host.policy import PROMOTION_MARGIN, HostPolicy

FIRST_SEED, EPISODES = 3000, 48
PARTS = ("whole", "imitation alone", "no caps", "no classes", "no promotion margin")


class Unheeded(HostPolicy):
    """Its host marks packets, and every switch treats them alike."""

    marked = 0

    def act(self, host):
        cap, urgency = super().act(host._replace(priority_class=self.marked))
        self.marked = int(class_of(urgency))
        return cap, 1


def without(part, name):
    policy = (whole := open_agent(name)).policy
    if part == "no classes":
        return AgentFile(name, policy.tier, policy.action, partial(Unheeded, policy))
    if part not in ("imitation alone", "no caps"):
        return whole
    *layers, total = policy.layers  # which adds the corrections to the guesses
    if part == "no caps":
        total = replace(total, biases=np.array([100, 0]))
    else:
        total = replace(total, weights=np.eye(4, 2))
    return policy_agent(replace(policy, layers=(*layers, total)))


def log_score(name, part, episode):
    env, margin = env_for(STREAMS[episode % len(STREAMS)]), PROMOTION_MARGIN
    with patch("dc_gym.host.policy.PROMOTION_MARGIN", 0 if "margin" in part else margin):
        return log_job_seconds(env, without(part, name), FIRST_SEED + episode).mean()


def ratio(logs):
    low, high = np.exp(stats.ttest_1samp(logs, 0).confidence_interval())
    return f"{np.exp(logs.mean()):.3f} [{low:.3f}, {high:.3f}]"


def main(*names):
    with ProcessPoolExecutor() as pool:

        @cache
        def log_scores(name, part):
            return np.array(list(pool.map(partial(log_score, name, part), range(EPISODES))))

        tcp = log_scores("tcp", "whole")
        for name in names or RIVALS:
            whole = log_scores(name, "whole")
            rival = log_scores(RIVALS[f"ppo_{open_agent(name).tier}"], "whole")
            print(f"{name}, simulated: {ratio(tcp - whole)} times as fast as tcp")
            print(f"  its tier's best rule: {ratio(tcp - rival)}; margin: {ratio(rival - whole)}")
            for part in () if names else PARTS[1:]:
                own = log_scores(name, part)
                print(f"  {part}: {ratio(tcp - own)}; of the whole: {ratio(whole - own)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
