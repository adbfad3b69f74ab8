"""The exported policy against plain TCP, on episodes that it never trained on."""

from statistics import fmean, geometric_mean
from typing import Any

import numpy as np

from dc_gym.env.agents import load_agent, seat_agent
from dc_gym.host.agent_file import policy_agent
from dc_gym.host.policy import Policy
from dc_gym.runs.episode import job_entries, steps_of
from dc_gym.runs.speed_up import Score, speed_up_over_tcp
from dc_gym.training.episodes import make_env
from dc_gym.training.recipe import Recipe


class Evaluator:
    def __init__(self, recipe: Recipe) -> None:
        self._recipe = recipe
        self._tcp_scores: dict[tuple[str, int], Score] = {}

    def __call__(self, policy: Policy) -> dict[str, Any]:
        """The mean `return`; where there is a score, `speed_up`, `speed_ups`, `charged_pairs`."""
        evaluation, returns = self._recipe.evaluation, []
        pairs: dict[str, list[tuple[Score, Score]]] = {}
        for name in evaluation.scenarios or self._recipe.scenarios:
            for seed in range(evaluation.episodes):
                if (name, seed) not in self._tcp_scores:
                    self._tcp_scores[name, seed], _ = self._play(name, seed, None)
                score, total = self._play(name, seed, policy)
                returns.append(total)
                if score.seconds > 0 and (tcp_score := self._tcp_scores[name, seed]).seconds > 0:
                    pairs.setdefault(name, []).append((tcp_score, score))
        result: dict[str, Any] = {"return": fmean(returns)}
        if found := {
            name: speed_up_over_tcp(*zip(*own, strict=True)) for name, own in pairs.items()
        }:
            speed_ups = {name: speed_up for name, (speed_up, _) in found.items()}
            result |= {"speed_up": geometric_mean(speed_ups.values()), "speed_ups": speed_ups}
            result["charged_pairs"] = sum(charged for _, charged in found.values())
        return result

    def _play(self, name: str, seed: int, policy: Policy | None) -> tuple[Score, float]:
        with make_env(self._recipe, name, seed, is_observed=False) as env:
            agent = seat_agent(policy_agent(policy), env) if policy else load_agent("tcp", env)
            total = 0.0
            for reward, info in steps_of(env, agent, seed):
                total, last = total + float(np.mean(reward)), info
            return Score.of(last | {"jobs": job_entries(last["counters"], seed)}), total
