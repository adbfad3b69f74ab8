"""One episode of an agent in an env, recorded."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from dc_gym.backend import Counters, JobState, abilities_of
from dc_gym.diagnose.post_mortem import post_mortem
from dc_gym.env.agents import Agent, load_agent
from dc_gym.env.datacenter import DataCenterEnv
from dc_gym.runs.bound import bound_seconds
from dc_gym.runs.job_links import job_links
from dc_gym.runs.slowdowns import add_slowdowns, times_alone
from dc_gym.runs.step_log import StepLog
from dc_gym.runs.timeouts import TimeoutWatch
from dc_gym.scenario.scenario import Scenario
from dc_gym.task.info import describe
from dc_gym.task.score import charged_seconds, score_seconds

_DOUBTFUL_LATE_SHARE = 0.05
_DOUBTFUL_SATURATED_SHARE = 0.2
_DOUBTFUL_STOLEN_SHARE = 0.05  # of at least a second, since Linux counts it in hundredths

Info = dict[str, Any]
Steps = Iterator[tuple[float, Info]]  # each step's reward and info


@dataclass(frozen=True)
class Episode:
    summary: dict[str, Any]  # its entry in summary.json
    scenario: dict[str, Any]  # with the ranges drawn
    steps_parquet: bytes
    files: dict[str, bytes]
    links: list[dict[str, Any]] = field(default_factory=list)  # for each job


class InterruptedAfter(KeyboardInterrupt):
    """Ctrl-C came when the episode was over, and only its jobs' times alone are missing."""

    def __init__(self, episode: Episode) -> None:
        self.episode = episode


def steps_of(env: DataCenterEnv, agent: Agent, seed: int) -> Steps:
    """Resets both at once, and then plays as far as it is asked to."""
    agent.reset(seed)
    return steps_from(env.step, agent.act, *env.reset(seed=seed))


def steps_from(
    step: Callable[[Any], tuple[Any, ...]], act: Callable[[Any, Info], Any], seen: Any, info: Info
) -> Steps:
    """The one loop that plays an episode, from its first observation to its end."""
    ended = False
    while not ended:
        seen, reward, terminated, truncated, info = step(act(seen, info))
        ended = terminated or truncated
        yield reward, info


def last_info(steps: Steps) -> Info:
    return deque(steps, maxlen=1)[0][1]


def uncapped_steps(env: DataCenterEnv, seed: int) -> Steps:
    return steps_of(env, load_agent("tcp", env), seed)


def play(
    env: DataCenterEnv, agent: Agent, seed: int, on_step: Callable[[Counters], None] | None = None
) -> Episode:
    steps = steps_of(env, agent, seed)
    log = StepLog(env.scenario, env.backend)
    timeouts = TimeoutWatch(Counters.at_start(env.scenario))
    for reward, info in steps:
        log.add(info["counters"], reward)
        if not env.abilities.simulated:
            timeouts.add(info["counters"])
        if on_step is not None:
            on_step(info["counters"])
    last: Counters = info["counters"]
    summary = {
        "seed": seed,
        "simulated": env.abilities.simulated,
        "steps": len(log.rewards),
        "late_steps": last.late_steps,
        "seconds": last.seconds,
        "return": sum(log.rewards),
        "score_seconds": info["score_seconds"],
        "bound_seconds": bound_seconds(env.scenario),
        "drops": info["drops"],
        "marks": int(last.port_marks.sum()),
        "cpu_busy_share": last.cpu_busy_seconds / last.seconds,
        "cpu_saturated_share": last.cpu_saturated_seconds / last.seconds,
        "doubts": doubts(last, len(log.rewards)),
        "jobs": job_entries(last, seed),
    }
    if env.scenario.roce:
        summary["pause_seconds"] = float(last.port_pause_seconds.sum())
    for index, job in enumerate(summary["jobs"]):
        cut_short = job["status"] == "timed_out" and env.scenario.jobs[index].scored
        if job["status"] == "failed" or cut_short:
            job["post_mortem"] = post_mortem(index, log.history)
        job.pop("events", None)  # the post-mortem's timeline tells them
        job["timeout_seconds"] = last.jobs[index].timeout_seconds or timeouts.seconds[index]
    episode = Episode(summary, env.scenario.to_dict(), log.to_parquet(), env.files(), _links(last))
    try:
        add_slowdowns(summary, times_alone(last, seed, env.abilities.is_fluid))
    except KeyboardInterrupt:
        add_slowdowns(summary, {})
        raise InterruptedAfter(episode) from None
    return episode


def crashed_episode(scenario: Scenario, backend: str, seed: int, error: str) -> Episode:
    """Every job failed with no progress. No score is worse, so a crash never pays."""
    failed = JobState("failed", error="the agent crashed")
    nothing = replace(Counters.at_start(scenario), jobs=(failed,) * len(scenario.jobs))
    summary = {
        "seed": seed,
        "simulated": abilities_of(backend).simulated,
        "crash": error,
        "steps": 0,
        "late_steps": 0,
        "seconds": 0.0,
        "score_seconds": score_seconds(nothing),
        "bound_seconds": bound_seconds(scenario),
        **dict.fromkeys(("return", "drops", "marks", "cpu_busy_share", "cpu_saturated_share")),
        "doubts": [],
        "jobs": job_entries(nothing, seed),
    }
    add_slowdowns(summary, {})
    return Episode(summary, scenario.to_dict(), StepLog(scenario, backend).to_parquet(), {})


def job_entries(last: Counters, seed: int) -> list[dict[str, Any]]:
    """An `info`'s jobs, each with what it adds to the score."""
    charged = charged_seconds(last).tolist()
    described = zip(describe(last, seed)["jobs"], last.scenario.jobs, charged, strict=True)
    return [
        entry | {"charged_seconds": seconds if job.scored else None}
        for entry, job, seconds in described
    ]


def _links(last: Counters) -> list[dict[str, Any]]:
    return [
        job_links(last.scenario.topology, index, peers, last.routes)
        for index, peers in enumerate(last.scenario.job_peers)
    ]


def doubts(last: Counters, steps: int) -> list[str]:
    """Reasons to think that the machine, not the network, set the episode's figures."""
    found = []
    if (share := last.cpu_saturated_seconds / last.seconds) > _DOUBTFUL_SATURATED_SHARE:
        found.append(
            f"no core was free for {share:.0%} of the time, so the CPU may have set the pace; "
            "lower the link rates or stop other work"
        )
    if last.cpu_stolen_seconds > _DOUBTFUL_STOLEN_SHARE * max(last.seconds, 1):
        found.append(
            f"the hypervisor took {last.cpu_stolen_seconds / last.seconds:.0%} of the CPU, so the "
            "links may have run slowly; try again later, or on dedicated cores"
        )
    if last.late_steps > max(_DOUBTFUL_LATE_SHARE * steps, 1):
        found.append(
            f"{last.late_steps} of {steps} steps ended late; "
            "lengthen `step`, speed up the agent or stop other work"
        )
    return found
