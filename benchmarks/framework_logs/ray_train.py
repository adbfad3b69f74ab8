"""Ray Train with Gloo, on a one-node Ray that lives and dies with this process."""

import os
import sys

import ray
from ray.train import RunConfig, ScalingConfig
from ray.train.torch import TorchConfig, TorchTrainer, prepare_model

from dc_gym import report_progress

STEPS = 30


def train() -> None:
    import time

    import torch

    model = prepare_model(torch.nn.Linear(256, 256))
    for step in range(STEPS):
        report_progress(step, STEPS)
        loss = model(torch.randn(512 + 64 * step, 256)).square().mean()
        loss.backward()
        ray.train.report({"loss": loss.item()}) if step % 15 == 14 else time.sleep(0.1)
    report_progress(STEPS, STEPS)


if __name__ == "__main__":
    workers, scratch = sys.argv[1:]
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    ray.init(
        address="local",
        num_cpus=2,
        include_dashboard=False,
        object_store_memory=100_000_000,
        _node_ip_address=os.environ["DC_GYM_ADDRESS"],
        _temp_dir=scratch,
    )
    TorchTrainer(
        train,
        scaling_config=ScalingConfig(num_workers=int(workers)),
        torch_config=TorchConfig(timeout_s=12),
        run_config=RunConfig(storage_path=scratch),
    ).fit()
