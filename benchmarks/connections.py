"""Congestion controls against cubic on simulated switches with one queue, and what they cost."""

import time
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from itertools import compress
from unittest.mock import patch

import numpy as np

import dc_gym
from benchmarks.common import PLAIN, STREAMS, Names, run_commands, spread, stream_log_score
from dc_gym.env.random_clusters import random_cluster
from dc_gym.env.random_scenarios import random_scenario
from dc_gym.host.congestion import open_control
from dc_gym.runs.intervals import estimate
from dc_gym.simulator.backend import SimBackend
from dc_gym.training.evolution import Evolution
from dc_gym.training.recipe import load_recipe
from dc_gym.training.search_spaces import NetworkSpace
from dc_gym.training.trials import Trial

CONTROLS = "swift", "mltcp", "tuned", "learned", "tuned_hinted", "learned_hinted"
PAIRS = {"ppo_host": "learned", "ppo_hinted": "learned_hinted", "shortest_first": "learned_hinted"}
FIRST_SEED = 22_000  # lower ones guided the design
SUSPECT, MORE_REPLAYS = np.log(1.02), 20


def mean_gains(controls, replays, halves, source, seed):
    """Log speed-ups by control, of the jobs that adopt it and of the others."""
    scenario, rng = dc_gym.load_scenario(source, PLAIN).draw(seed), np.random.default_rng(seed)
    controls, gains = list(map(open_control, controls)), []
    for replay in replays:
        trial = Trial(scenario, seed + replay)
        adopters = trial.half_of_the_jobs(rng) if halves else np.ones_like(trial.scored)
        ours, cubic = adopters[trial.scored], trial.log_seconds(None)
        of_jobs = np.array([cubic - trial.log_seconds(each, adopters) for each in controls])
        gains.append([of_jobs[:, side].sum(1) / (side.sum() or np.nan) for side in (ours, ~ours)])
    return np.mean(gains, axis=0)


def gains_on(sources, controls, replays=1, halves=False):
    """For adopters and for the others, a table of controls × sources."""
    seeds = range(FIRST_SEED, FIRST_SEED + len(sources))
    with ProcessPoolExecutor() as pool:
        play = partial(mean_gains, controls, range(replays), halves)
        return np.stack(list(pool.map(play, sources, seeds)), axis=-1)


def without_luck(controls, replays, gains, source, seed):
    """Each control that seemed slower plays again, with new chance events, and only those count."""
    if (suspects := gains < -SUSPECT).any():
        names, again = list(compress(controls, suspects)), range(replays, replays + MORE_REPLAYS)
        gains[suspects] = mean_gains(names, again, False, source, seed)[0]
    return gains


def unseen_sources(count):
    makers = random_cluster, random_scenario
    return [makers[index % 2](FIRST_SEED + index) for index in range(count)]


def print_gains(controls, gains):
    by_name = dict(zip(controls, gains, strict=True))
    for name, own in by_name.items():
        rule = name.replace("learned", "tuned")
        margin = (
            f"; over {rule}: {estimate(own - by_name[rule])}" if rule in {*by_name} - {name} else ""
        )
        print(f"{name}, simulated: {estimate(own)}{margin}", flush=True)


def unseen(controls: Names = None, count: int = 200, replays: int = 3):
    """Random clusters and random scenarios in turn, each replayed with other chance events."""
    controls, sources = controls or CONTROLS, unseen_sources(count)
    print_gains(controls, gains := gains_on(sources, controls, replays)[0])
    with ProcessPoolExecutor() as pool:
        replay = partial(without_luck, controls, replays)
        seeds = range(FIRST_SEED, FIRST_SEED + count)
        lasting = np.transpose(list(pool.map(replay, gains.T, sources, seeds)))
    for name, own in zip(controls, lasting, strict=True):
        slower = [np.sum(own < -np.log(factor)) for factor in (1.05, 1.15)]
        print(
            f"{name}, simulated: of {count}, over 5% slower in {slower[0]} and over 15% in "
            f"{slower[1]}; worst time {np.exp(-own.min()):.2f}"
        )


def tasks(controls: Names = None, episodes: int = 48):
    """The six streams of the suite `cluster`, and three of its other tasks."""
    others = [[f"tasks/{name}-v1"] for name in ("allreduce", "periodic", "lone")]
    for names in (STREAMS, *others):
        print(", ".join(names))
        sources = [names[index % len(names)] for index in range(episodes)]
        print_gains(controls or CONTROLS, gains_on(sources, controls or CONTROLS)[0])


def adoption(controls: Names = None, count: int = 200):
    """A random half of each unseen scenario's jobs run the control, and the rest cubic."""
    controls = controls or CONTROLS
    ours, others = gains_on(unseen_sources(count), controls, replays=2, halves=True)
    for name, own, other in zip(controls, ours, others, strict=True):
        own, other = (each[np.isfinite(other)] for each in (own, other))
        print(
            f"{name}, simulated: adopters {estimate(own)}, others {estimate(other)}, n={len(own)}"
        )


def classes(episodes: int = 48):
    """The six streams on switches that honour classes: an agent for hosts, a control, and both."""
    with ProcessPoolExecutor() as pool:

        @cache
        def log_scores(agent, control):
            play = partial(stream_log_score, agent, {"congestion_control": control}, FIRST_SEED)
            return np.array(list(pool.map(play, range(episodes))))

        for agent, control in PAIRS.items():
            rows = (agent, "cubic"), ("tcp", control), (agent, control)
            gains = [estimate(log_scores("tcp", "cubic") - log_scores(*row)) for row in rows]
            print(f"{agent} {gains[0]}; {control} {gains[1]}; both {gains[2]}, simulated")


def cpu_seconds(work):
    start = time.process_time()
    work()
    return time.process_time() - start


def speed(trials: int = 5):
    """Whole episodes under a policy, over the same under cubic."""
    policy = open_control("learned_hinted")
    for task in ("stream_dumbbell_90", "allreduce", "many_to_one_100g"):
        scenario, ratios = dc_gym.load_scenario(f"tasks/{task}-v1"), []
        episodes = [Trial(scenario.draw(seed), seed) for seed in range(10)]
        for _ in range(1 + trials):
            seconds = [
                sum(cpu_seconds(partial(each.play, control)) for each in episodes)
                for control in (None, policy)
            ]
            ratios.append(seconds[0] / seconds[1])
        print(f"{task}: {spread(ratios[1:])} of the speed under cubic")


def search_speed(trials: int = 5, iterations: int = 3):
    """Episodes a CPU-second in training, and the same episodes in the event loop alone."""
    recipe, loop_seconds, rates = load_recipe("learned", {}), [], []
    search, run_on = Evolution(recipe, NetworkSpace("tuned", 6, 0)), SimBackend.run_on

    def timed(backend):
        start, end = time.process_time(), run_on(backend)
        loop_seconds.append(time.process_time() - start)
        return end

    with patch.object(SimBackend, "run_on", timed):
        for first in range(1, 2 + trials * iterations, iterations):
            loop_seconds.clear()
            start = time.process_time()
            for number in range(first, first + iterations):
                search.iterate(number)
            rates.append(
                len(loop_seconds) / np.array([time.process_time() - start, sum(loop_seconds)])
            )
    whole, bare = np.transpose(rates[1:])
    print(f"training: {spread(whole, digits=0)}; bare: {spread(bare, digits=0)}")
    print(f"ratio: {spread(whole / bare)}")


if __name__ == "__main__":
    run_commands(unseen, tasks, adoption, classes, speed, search_speed)
