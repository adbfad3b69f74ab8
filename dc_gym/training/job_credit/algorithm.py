"""The config, the training step and the loss."""

from functools import cached_property
from typing import Any

import numpy as np
import torch
from ray.rllib.algorithms.algorithm import Algorithm
from ray.rllib.algorithms.algorithm_config import AlgorithmConfig
from ray.rllib.core import DEFAULT_MODULE_ID
from ray.rllib.core.columns import Columns
from ray.rllib.core.learner.torch.torch_learner import TorchLearner
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.policy.sample_batch import SampleBatch
from ray.rllib.utils.metrics import (
    ENV_RUNNER_RESULTS,
    LEARNER_RESULTS,
    NUM_ENV_STEPS_SAMPLED,
    NUM_ENV_STEPS_SAMPLED_LIFETIME,
)
from torch import Tensor
from torch.nn.functional import mse_loss

from dc_gym.training.job_credit.networks import CreditModule
from dc_gym.training.job_credit.notebook import Notebook
from dc_gym.training.job_credit.rollouts import Samples
from dc_gym.training.job_credit.runner import ArenaRunner
from dc_gym.training.job_credit.settings import CreditSettings

_SAMPLES, _SAMPLE_SECONDS = "samples", 600
_MOST_OUTPUTS = 0.35, 1.5  # for the cap and the urgency. Further out, noise would explore nothing
_LEAST_OUTPUTS = -0.9, -1.2
_CAP_QUANTILE = 0.6  # of the teacher's, that is guessed: too low a cap costs more than too high
_MOST_ADVANTAGE = 8  # in standard deviations
_HOSTS_PER_JOB = 3  # roughly, so the critic needs only this part of a minibatch's rows


class CreditPPOConfig(AlgorithmConfig):
    def __init__(self, algo_class: Any = None) -> None:
        super().__init__(algo_class or CreditPPO)
        # The training step has shuffled the batch.
        self.training(lr=1e-3, num_epochs=2, minibatch_size=2048, shuffle_batch_per_epoch=False)
        self.env_runners(env_runner_cls=ArenaRunner)
        self.clip_param = 0.2
        self.credit: dict[str, Any] = {}

    def get_default_rl_module_spec(self) -> RLModuleSpec:
        return RLModuleSpec(CreditModule)

    def get_default_learner_class(self) -> type[TorchLearner]:
        return CreditLearner


class CreditPPO(Algorithm):
    @classmethod
    def get_default_config(cls) -> CreditPPOConfig:
        return CreditPPOConfig()

    @cached_property
    def _notebook(self) -> Notebook:
        return Notebook(self.config.seed)  # type: ignore[union-attr]

    def training_step(self) -> None:
        config: Any = self.config
        metrics: Any = self.metrics
        learners: Any = self.learner_group
        if not (results := self._samples_and_metrics()):
            return
        parts, of_runners = zip(*results, strict=True)
        metrics.aggregate(list(of_runners), key=ENV_RUNNER_RESULTS)
        lifetime = ENV_RUNNER_RESULTS, NUM_ENV_STEPS_SAMPLED_LIFETIME
        sampled = metrics.peek((ENV_RUNNER_RESULTS, NUM_ENV_STEPS_SAMPLED))
        metrics.log_value(lifetime, sampled, reduce="lifetime_sum")
        samples = Samples.joined(parts)
        if len(samples.rows) < 2:  # no host was busy
            return
        if not self.iteration:
            inputs = torch.from_numpy(samples.rows), torch.from_numpy(samples.critic_inputs)
            learners.foreach_learner(lambda each: each.module[DEFAULT_MODULE_ID].whiten(*inputs))
        self._notebook.add(samples.rows, samples.lessons)
        learned = learners.update(
            batch=_batch_of(samples, self._notebook).as_multi_agent(),
            timesteps={NUM_ENV_STEPS_SAMPLED_LIFETIME: metrics.peek(lifetime)},
            num_epochs=config.num_epochs,
            minibatch_size=config.minibatch_size,
        )
        metrics.aggregate(learned, key=LEARNER_RESULTS)

    def _samples_and_metrics(self) -> list[Any]:
        """Env runners play the next sample while the learner works, so no core waits for it."""
        runners: Any = self.env_runner_group
        ready = runners.fetch_ready_async_reqs(tags=_SAMPLES, timeout_seconds=_SAMPLE_SECONDS)
        runners.sync_weights(
            from_worker_or_learner_group=self.learner_group, timeout_seconds=_SAMPLE_SECONDS
        )
        if not runners.num_remote_env_runners():
            return [_sample(runners.local_env_runner)]
        ready = ready or list(
            enumerate(runners.foreach_env_runner(_sample, local_env_runner=False))
        )
        runners.foreach_env_runner_async(_sample, _SAMPLES)
        return [result for _, result in sorted(ready, key=lambda pair: pair[0])]


def _sample(runner: ArenaRunner) -> tuple[Samples, Any]:
    return runner.sample(), runner.get_metrics()


def _batch_of(samples: Samples, notebook: Notebook) -> SampleBatch:
    """Shuffled. The critic has fewer rows than the actor, so it gets each several times."""
    count = len(samples.rows)
    of_hosts = np.random.permutation(count)
    of_jobs = of_hosts % len(samples.value_targets)
    advantages = samples.advantages / (samples.advantages.std() + 1e-9)
    return SampleBatch(
        {
            Columns.OBS: samples.rows[of_hosts],
            Columns.ADVANTAGES: advantages.clip(-_MOST_ADVANTAGE, _MOST_ADVANTAGE)[of_hosts],
            "means": samples.means[of_hosts],
            "noises": samples.noises[of_hosts],
            "lessons": notebook.draw(count),
            "critic_inputs": samples.critic_inputs[of_jobs],
            Columns.VALUE_TARGETS: samples.value_targets[of_jobs],
        }
    )


class CreditLearner(TorchLearner):
    def before_gradient_based_update(self, *, timesteps: dict[str, Any]) -> None:
        super().before_gradient_based_update(timesteps=timesteps)
        self._settings = CreditSettings.model_validate(self.config.credit)  # type: ignore[attr-defined]
        self._steps = timesteps[NUM_ENV_STEPS_SAMPLED_LIFETIME]

    def after_gradient_based_update(self, *, timesteps: dict[str, Any]) -> None:
        super().after_gradient_based_update(timesteps=timesteps)
        module: Any = self.module[DEFAULT_MODULE_ID]
        module.follow_actor(self._settings.averaging(self._steps))

    def compute_loss_for_module(
        self, *, module_id: str, config: Any, batch: dict[str, Any], fwd_out: dict[str, Any]
    ) -> Tensor:
        settings, means = self._settings, fwd_out["means"]
        count = means.shape[1]
        spreads = torch.tensor(settings.spreads[:count])
        moved = (means - batch["means"]) / spreads
        ratios = (moved * (batch["noises"] - moved / 2)).sum(dim=1).clamp(max=2).exp()
        clipped = ratios.clamp(1 - config.clip_param, 1 + config.clip_param)
        advantages = batch[Columns.ADVANTAGES]
        bounds = torch.tensor((_LEAST_OUTPUTS[:count], _MOST_OUTPUTS[:count]))
        module: Any = self.module[module_id]
        some = slice(len(means) // _HOSTS_PER_JOB + 1)
        values = module.critic(batch["critic_inputs"][some])[:, 0]
        errors = module.guesses(batch["lessons"][:, :-count]) - batch["lessons"][:, -count:]
        of_caps = 2 * torch.maximum(
            (1 - _CAP_QUANTILE) * errors[:, 0], -_CAP_QUANTILE * errors[:, 0]
        )
        losses = {
            "vf_loss": mse_loss(values, batch[Columns.VALUE_TARGETS][some]),
            "teacher_loss": of_caps.mean() + errors[:, 1:].square().sum(dim=1).mean(),
            "policy_loss": -torch.minimum(ratios * advantages, clipped * advantages).mean(),
            "bounds_loss": mse_loss(means, means.detach().clamp(*bounds)),
            "anchor_loss": (fwd_out["corrections"] / spreads).square().sum(dim=1).mean(),
        }
        is_learning = float(self._steps > settings.teacher_steps)
        self.metrics.log_dict(losses | {"is_imitating": 1 - is_learning}, key=module_id, window=1)
        weights = 1.0, bool(settings.teacher_steps), is_learning, is_learning, settings.anchor
        return torch.stack(list(losses.values())) @ torch.tensor(weights)
