"""Many environments stepped in one call: what `gymnasium.make_vec` makes."""

from collections.abc import Mapping, Sequence
from functools import partial
from importlib.util import find_spec
from typing import Any

import gymnasium
import numpy as np
from gymnasium.utils.seeding import np_random
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike

from dc_gym.backend import SIMULATOR, Controls, Floats, abilities_of
from dc_gym.drawing.render import Frame, make_renderers, render_metadata
from dc_gym.env.backends import make_backend, refuse_unfit
from dc_gym.env.datacenter import overridden
from dc_gym.env.mixed import make_env
from dc_gym.env.mixture import weighted
from dc_gym.errors import InputError, MachineError
from dc_gym.scenario.loading import ScenarioSource, load_scenario
from dc_gym.task.layout import Flags, Indices, layout_of
from dc_gym.task.observations import Observation
from dc_gym.task.rewards import CHARGING_TIME_OUTS, Reward
from dc_gym.task.snapshot import Snapshot
from dc_gym.task.task import Task, Vector, describe, episode_seed

MAX_ENVS = 65_536
_MODES = AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP

Infos = dict[str, Any]


def make_vector_env(
    num_envs: int,
    backend: str = "mininet",
    max_episode_steps: int | None = None,
    disable_env_checker: bool | None = None,  # `make` takes it; here there is no checker
    autoreset_mode: str | AutoresetMode = AutoresetMode.NEXT_STEP,
    **options: Any,
) -> VectorEnv[Any, Any, Any]:
    """Simulations share one process. Emulators keep real time, so each gets its own."""
    if not isinstance(num_envs, int | np.integer) or not 1 <= num_envs <= MAX_ENVS:
        raise InputError(f"num_envs: give a whole number from 1 to {MAX_ENVS:,}, not {num_envs!r}")
    steps = None if max_episode_steps == -1 else max_episode_steps  # as in `make`
    if not (steps is None or (isinstance(steps, int | np.integer) and steps > 0)):
        raise InputError(f"max_episode_steps: give a whole number from 1 up, not {steps!r}")
    mode = next((mode for mode in _MODES if autoreset_mode in (mode, mode.value)), None)
    if mode is None:
        fix = 'give "NextStep" or "SameStep", or that member of gymnasium.vector.AutoresetMode'
        raise InputError(f"autoreset_mode: {autoreset_mode!r:.60} is not offered; {fix}")
    makers = [partial(_limited_env, steps, backend=backend, **options)] * num_envs
    if not abilities_of(backend).batches:
        return AsyncVectorEnv(makers, autoreset_mode=mode)
    if weighted(options.get("scenario")):  # the rows of a batch share one network
        return SyncVectorEnv(makers, autoreset_mode=mode)
    return SimVectorEnv(int(num_envs), max_episode_steps=steps, autoreset_mode=mode, **options)


def sb3_vec_env(num_envs: int, per_host: bool = False, **options: Any) -> Any:
    """A Stable-Baselines3 VecEnv. It takes the options of `gymnasium.make_vec`.

    Its actions are flat and run from −1 to 1. With `per_host`, each host of each of the `num_envs`
    networks is one of its envs, so that one policy learns from them all.
    """
    if not find_spec("stable_baselines3"):
        raise MachineError("sb3_vec_env needs Stable-Baselines3; pip install stable-baselines3")
    from dc_gym.env.sb3 import Sb3VecEnv

    if per_host and options.get("tier", "cluster") == "cluster":
        options.setdefault("observation", "per_host")
    envs = make_vector_env(num_envs, autoreset_mode=AutoresetMode.SAME_STEP, **options)
    try:
        return Sb3VecEnv(envs, per_host, options.get("reward", "default") in CHARGING_TIME_OUTS)
    except BaseException:
        envs.close()
        raise


def _limited_env(steps: int | None, **options: Any) -> gymnasium.Env[Any, Any]:
    env = make_env(**options)
    return env if steps is None else gymnasium.wrappers.TimeLimit(env, int(steps))


class SimVectorEnv(VectorEnv[Vector, Any, Any]):
    """Simulated DataCenterEnvs on all cores. A row gives exactly what a single env would.

    A row whose episode has ended is reset by the next `step()`, which ignores its action. With
    `AutoresetMode.SAME_STEP` it is reset at once, and `infos` holds `final_obs` and `final_info`.
    """

    metadata = {"autoreset_mode": AutoresetMode.NEXT_STEP} | render_metadata()
    _running = False  # set here, since Gymnasium also closes an env whose __init__ failed

    def __init__(
        self,
        num_envs: int,
        scenario: ScenarioSource = "default",
        observation: str | Observation = "default",
        reward: str | Reward = "default",
        render_mode: str | None = None,
        max_episode_steps: int | None = None,
        action: str = "cap",
        tier: str = "cluster",
        autoreset_mode: AutoresetMode = AutoresetMode.NEXT_STEP,
    ) -> None:
        self.autoreset_mode = autoreset_mode
        self._max_steps, self._steps = max_episode_steps, np.zeros(num_envs, np.int64)
        self.render_mode = render_mode
        self._backend, self.abilities = make_backend(SIMULATOR.name)
        self._renderers = make_renderers(render_mode, self.abilities.simulated, num_envs)
        self.num_envs, self.template = num_envs, load_scenario(scenario)
        refuse_unfit(self.template, self._backend)
        example = self.template.draw(seed=0)
        self.metadata = self.metadata | render_metadata(example.step_seconds)
        self.metadata["autoreset_mode"] = autoreset_mode
        self._example = example
        make_task = partial(Task, example, observation, reward, action, tier)
        self._task = task = make_task()
        # Users' functions are called row by row, and one from a file is loaded once for each.
        built_in = task.observation_name and task.reward_name
        self._row_tasks = [] if built_in else [task, *(make_task() for _ in range(num_envs - 1))]
        self.observation_names = task.observation_names
        self.single_observation_space = task.observation_space
        self.single_action_space = task.action_space
        self.observation_space = batch_space(task.observation_space, num_envs)
        self.action_space = batch_space(task.action_space, num_envs)
        self._streams = [np_random()[0] for _ in range(num_envs)]
        self._seeds, self._all = np.zeros(num_envs, np.int64), np.ones(num_envs, bool)

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: Any = None
    ) -> tuple[Vector, dict[str, Any]]:
        """Row i gets the seed `seed + i`, or `seed[i]`."""
        from dc_gym.simulator.batch import SimBatch  # Numba is slow to import
        from dc_gym.task.batch.task import BatchTask

        if options and "reset_mask" in options:
            raise InputError("reset_mask: is not offered; a row that has ended resets itself")
        seeds = self._row_seeds(seed)
        streams = [
            stream if given is None else np_random(given)[0]
            for given, stream in zip(seeds, self._streams, strict=True)
        ]
        self.close_extras()
        self._streams, self.closed = streams, False
        self._template = self.template  # an override waits for the next reset()
        job_count = max(len(example.jobs) for example in self._template.examples)
        self._batch = SimBatch(self.num_envs, job_count)
        self._rows = BatchTask(self._task, self._batch, self._example)
        self._row_snapshots: dict[int, Snapshot] = {}
        self._own_observations: dict[int, Vector] = {}
        for row, given in enumerate(seeds):
            self._restart(row, given)
        self._ended_rows: list[int] = []  # that the next step resets
        self._running = True
        self._show_renderers()
        return self._observations(), self._infos(self._rows.outcomes.drops, [])

    def step(self, actions: ArrayLike) -> tuple[Vector, Floats, Flags, Flags, dict[str, Any]]:
        if not self._running:
            raise gymnasium.error.ResetNeeded("no episodes are running; call reset() to start them")
        controls = self._rows.controls(actions)
        try:
            return self._step(controls)
        except BaseException:
            self.close_extras()
            raise

    def info(self, row: int) -> dict[str, Any]:
        """The whole `info` of one row, as a single env's latest call would have given it."""
        if not self._running:
            raise gymnasium.error.ResetNeeded("no episodes are running; call reset() to start them")
        return describe(self._batch.counters(row), int(self._seeds[row]))

    def render(self) -> tuple[Frame, ...] | None:  # type: ignore[override]
        """With `render_mode="rgb_array"`, a picture of each row's latest step."""
        return tuple(renderer.frame() for renderer in self._renderers) or None

    def override(self, overrides: Mapping[str, Any]) -> None:
        """Change scenario values by dotted key, from the next `reset()` on."""
        self.template = overridden(self.template, overrides, self._backend)

    def close_extras(self, **kwargs: Any) -> None:
        if self._running:
            self._running = False
            self._batch.close()

    def _step(self, controls: Controls) -> tuple[Vector, Floats, Flags, Flags, dict[str, Any]]:
        self._rows.step(controls)
        rewards, terminated, truncated, drops, _ = self._rows.outcomes
        if self._max_steps is not None:
            self._steps += 1
            truncated |= self._steps >= self._max_steps
        if self._row_tasks:
            for row in sorted(set(range(self.num_envs)).difference(self._ended_rows)):
                self._call_own_functions(row, rewards)
        for row in self._ended_rows:
            self._restart(row)
            rewards[row] = terminated[row] = truncated[row] = drops[row] = 0
        ended_rows = (terminated | truncated).nonzero()[0].tolist()
        infos = self._infos(drops, ended_rows)
        if self.autoreset_mode is AutoresetMode.NEXT_STEP:
            self._ended_rows = ended_rows
        elif ended_rows:
            infos = self._restart_at_once(terminated | truncated, infos, drops)
        self._show_renderers()
        return self._observations(), rewards, terminated, truncated, infos

    def _restart_at_once(self, ended: Flags, last: Infos, drops: Indices) -> Infos:
        observations, final_obs = self._observations(), np.full(self.num_envs, None, object)
        for row in ended.nonzero()[0].tolist():
            final_obs[row] = observations[row].copy()
            self._restart(row)
        final_info = {key: each & ended if key[0] == "_" else each for key, each in last.items()}
        infos = self._infos(drops * ~ended, [])
        infos |= {"final_obs": final_obs, "final_info": final_info}
        return infos | {"_final_obs": ended, "_final_info": ended.copy()}

    def _show_renderers(self) -> None:
        for row, renderer in enumerate(self._renderers):
            renderer.watch(self._batch.counters(row))

    def _row_seeds(self, seed: int | Sequence[int | None] | None) -> list[int | None]:
        if seed is None or isinstance(seed, int | np.integer):
            seeds = [None if seed is None else int(seed) + row for row in range(self.num_envs)]
        else:
            seeds = list(seed)
        if len(seeds) != self.num_envs or not all(s is None or 0 <= s < 2**63 for s in seeds):
            fix = f"give one, or one for each of the {self.num_envs} envs, from 0 to below 2**63"
            raise InputError(f"seed: {seed!r:.60} does not fit; {fix}")
        return seeds

    def _restart(self, row: int, given_seed: int | None = None) -> None:
        seed = self._seeds[row] = episode_seed(given_seed, self._streams[row])
        scenario, self._steps[row] = self._template.draw(seed), 0
        layout, idle = layout_of(scenario), self._batch.reset(row, scenario, seed)
        self._rows.begin(row, layout)
        if self._row_tasks:
            now = self._row_snapshots[row] = Snapshot.of(idle, layout)
            if not self._task.observation_name:
                self._own_observations[row] = self._row_tasks[row].observation(now, now)

    def _call_own_functions(self, row: int, rewards: Floats) -> None:
        task, before = self._row_tasks[row], self._row_snapshots[row]
        after = self._row_snapshots[row] = Snapshot.of(self._batch.counters(row), before.layout)
        if not task.reward_name:
            rewards[row] = task.reward(before, after)
        if not task.observation_name:
            self._own_observations[row] = task.observation(before, after)

    def _observations(self) -> Vector:
        if self._own_observations:
            return np.array(list(self._own_observations.values()))
        return self._rows.observations

    def _infos(self, drops: Indices, ended_rows: list[int]) -> Infos:
        """The numbers of every row. The rest takes longer to make, so only ended rows get it."""
        infos: Infos = {"seconds": self._batch.readings[:, 0].copy(), "_seconds": self._all.copy()}
        # In the other tiers, only the time may be known before an episode ends.
        if self._task.tier == "cluster":
            infos |= _numbers(self._seeds.copy(), drops.copy(), self._all)
        elif ended_rows:
            ended = np.zeros(self.num_envs, bool)
            ended[ended_rows] = True
            infos |= _numbers(self._seeds * ended, drops * ended, ended)
        if ended_rows:
            last = {row: self.info(row) for row in ended_rows}
            for key, kind in (("jobs", object), ("counters", object), ("score_seconds", float)):
                infos[key] = np.full(self.num_envs, None, kind)  # a score of None becomes NaN
                infos[f"_{key}"] = np.zeros(self.num_envs, bool)
                for row, info in last.items():
                    infos[key][row], infos[f"_{key}"][row] = info.get(key), key in info
        return infos


def _numbers(seeds: Indices, drops: Indices, known: Flags) -> Infos:
    return {
        "seed": seeds,
        "_seed": known.copy(),
        "late_steps": np.zeros(len(known), np.int64),
        "_late_steps": known.copy(),
        "drops": drops,
        "_drops": known.copy(),
    }
