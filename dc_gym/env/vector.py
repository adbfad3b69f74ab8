"""Many environments stepped in one call: what `gymnasium.make_vec` makes."""

from collections.abc import Mapping, Sequence
from functools import partial
from importlib.util import find_spec
from typing import Any

import gymnasium
import numpy as np
from gymnasium.utils.seeding import np_random
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from gymnasium.wrappers import TimeLimit, TransformReward
from numpy.typing import ArrayLike

from dc_gym.backend import SIMULATOR, Controls, Floats, abilities_of
from dc_gym.drawing.render import Frame, make_renderers, render_metadata
from dc_gym.env.backends import make_backend
from dc_gym.env.batch import EnvBatch
from dc_gym.env.datacenter import DataCenterEnv
from dc_gym.env.mixture import Scenarios, episode_seed, mixture_of
from dc_gym.errors import InputError, MachineError
from dc_gym.simulator.backend import SimBackend
from dc_gym.task.info import describe
from dc_gym.task.layout import Flags, Indices
from dc_gym.task.observations import Observation
from dc_gym.task.rewards import CHARGING_TIME_OUTS, Reward
from dc_gym.task.task import Task, Vector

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
    if abilities_of(backend).batches:
        options |= {"max_episode_steps": steps, "autoreset_mode": mode, "backend": backend}
        return SimVectorEnv(int(num_envs), **options)
    makers = [partial(_single_env, steps, backend=backend, **options)] * num_envs
    return AsyncVectorEnv(makers, autoreset_mode=mode)


def sb3_vec_env(num_envs: int, per_host: bool = False, **options: Any) -> Any:
    """A Stable-Baselines3 VecEnv. It takes the options of `gymnasium.make_vec`.

    Its actions are flat and run from −1 to 1. With `per_host`, each host of each of the `num_envs`
    networks is one of its envs, so that one policy learns from them all, and a reward of your own
    may give a value for each host.
    """
    if not find_spec("stable_baselines3"):
        raise MachineError("sb3_vec_env needs Stable-Baselines3; pip install stable-baselines3")
    from dc_gym.env.sb3 import Sb3VecEnv

    if per_host and options.get("tier", "cluster") == "cluster":
        options.setdefault("observation", "per_host")
    options |= {"autoreset_mode": AutoresetMode.SAME_STEP, "pays_each_host": per_host}
    envs = make_vector_env(num_envs, **options)
    try:
        return Sb3VecEnv(envs, per_host, options.get("reward", "default") in CHARGING_TIME_OUTS)
    except BaseException:
        envs.close()
        raise


def _single_env(steps: int | None, pays_each_host: bool = False, **options: Any) -> Any:
    env: Any = DataCenterEnv(**options)
    if pays_each_host:
        env.task.pays_each_host = True
        env = TransformReward(env, env.task.for_each_host)
    return env if steps is None else TimeLimit(env, int(steps))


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
        scenario: Scenarios = "default",
        observation: str | Observation = "default",
        reward: str | Reward = "default",
        render_mode: str | None = None,
        max_episode_steps: int | None = None,
        action: str = "cap",
        tier: str = "cluster",
        autoreset_mode: AutoresetMode = AutoresetMode.NEXT_STEP,
        pays_each_host: bool = False,  # then `rewards` is envs × hosts
        backend: str = SIMULATOR.name,
    ) -> None:
        self.num_envs, self.autoreset_mode, self.render_mode = num_envs, autoreset_mode, render_mode
        self._max_steps, self._steps = max_episode_steps, np.zeros(num_envs, np.int64)
        self._backend, self.abilities = make_backend(backend)
        self._renderers = make_renderers(render_mode, self.abilities.simulated, num_envs)
        self.mixture = mixture_of(scenario)
        examples = self.mixture.examples(self._backend)
        self.metadata = {"autoreset_mode": autoreset_mode} | render_metadata(
            examples[0].step_seconds
        )
        assert isinstance(self._backend, SimBackend)
        make_task = partial(Task, examples, observation, reward, action, tier, pays_each_host)
        self._envs = EnvBatch(make_task, num_envs, type(self._backend))
        self.task = task = self._envs.task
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
        if options and "reset_mask" in options:
            raise InputError("reset_mask: is not offered; a row that has ended resets itself")
        seeds = self._row_seeds(seed)
        self._running, self.closed = False, False
        self._playing = self.mixture  # an override waits for the next reset()
        self._envs.renew()
        for row, given in enumerate(seeds):
            if given is not None:
                self._streams[row] = np_random(given)[0]
            self._restart(row, given)
        self._ended_rows: list[int] = []  # that the next step resets
        self._running = True
        self._show_renderers()
        return self._envs.observations, self._infos(self._envs.drops, [])

    def step(self, actions: ArrayLike) -> tuple[Vector, Floats, Flags, Flags, dict[str, Any]]:
        self._refuse_unless_running()
        controls = self._envs.controls(actions)
        try:
            return self._step(controls)
        except BaseException:
            self.close_extras()
            raise

    def info(self, row: int) -> dict[str, Any]:
        """The whole `info` of one row, as a single env's latest call would have given it."""
        self._refuse_unless_running()
        return describe(self._envs.simulations.counters(row), int(self._seeds[row]))

    def render(self) -> tuple[Frame, ...] | None:  # type: ignore[override]
        """With `render_mode="rgb_array"`, a picture of each row's latest step."""
        return tuple(renderer.frame() for renderer in self._renderers) or None

    def override(self, overrides: Mapping[str, Any]) -> None:
        """Change scenario values by dotted key, from the next `reset()` on."""
        self.mixture = self.mixture.overridden(overrides, self._backend)

    def close_extras(self, **kwargs: Any) -> None:
        if self._running:
            self._running = False
            self._envs.close()

    def _refuse_unless_running(self) -> None:
        if not self._running:
            raise gymnasium.error.ResetNeeded("no episodes are running; call reset() to start them")

    def _step(self, controls: Controls) -> tuple[Vector, Floats, Flags, Flags, dict[str, Any]]:
        envs = self._envs
        envs.step(controls, resting=self._ended_rows)
        rewards, terminated, truncated = envs.rewards, envs.terminated, envs.truncated
        if self._max_steps is not None:
            self._steps += 1
            truncated |= self._steps >= self._max_steps
        for row in self._ended_rows:
            self._restart(row)
            rewards[row] = terminated[row] = truncated[row] = envs.drops[row] = 0
        ended_rows = (terminated | truncated).nonzero()[0].tolist()
        infos = self._infos(envs.drops, ended_rows)
        if self.autoreset_mode is AutoresetMode.NEXT_STEP:
            self._ended_rows = ended_rows
        elif ended_rows:
            infos = self._restart_at_once(terminated | truncated, infos)
        self._show_renderers()
        return envs.observations, rewards, terminated, truncated, infos

    def _restart_at_once(self, ended: Flags, last: Infos) -> Infos:
        final_obs = np.full(self.num_envs, None, object)
        for row in ended.nonzero()[0].tolist():
            final_obs[row] = self._envs.observations[row].copy()
            self._restart(row)
        final_info = {key: each & ended if key[0] == "_" else each for key, each in last.items()}
        infos = self._infos(self._envs.drops * ~ended, [])
        infos |= {"final_obs": final_obs, "final_info": final_info}
        return infos | {"_final_obs": ended, "_final_info": ended.copy()}

    def _show_renderers(self) -> None:
        for row, renderer in enumerate(self._renderers):
            renderer.watch(self._envs.simulations.counters(row))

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
        self._steps[row] = 0
        self._envs.begin(row, self._playing.draw(seed), seed)

    def _infos(self, drops: Indices, ended_rows: list[int]) -> Infos:
        """The numbers of every row. The rest takes longer to make, so only ended rows get it."""
        infos: Infos = {"seconds": self._envs.seconds.copy(), "_seconds": self._all.copy()}
        # In the other tiers, only the time may be known before an episode ends.
        if self.task.tier == "cluster":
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
