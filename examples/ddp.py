"""An ordinary DistributedDataParallel script, which `torchrun` can start as well as ddp.yaml.

The calls to `report_progress` are optional. They give the job its progress and its clock.
"""

import argparse
from contextlib import nullcontext
from datetime import timedelta

import torch
import torch.distributed as dist
from torch import nn
from torch.nn.parallel import DistributedDataParallel
from torch.profiler import profile

from dc_gym import report_progress

FEATURES, CLASSES, BATCH = 256, 10, 128


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=12)
    parser.add_argument("--width", type=int, default=512, help="of the two hidden layers")
    parser.add_argument("--trace", help="a .json or .json.gz file for rank 0's profiler trace")
    parser.add_argument("--timeout", type=float, default=1800, help="of a collective, in seconds")
    options = parser.parse_args()
    steps, width = options.steps, options.width

    dist.init_process_group("gloo", timeout=timedelta(seconds=options.timeout))
    torch.manual_seed(0)
    teacher = nn.Linear(FEATURES, CLASSES).requires_grad_(False)
    layers = [nn.Linear(FEATURES, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU()]
    model = DistributedDataParallel(nn.Sequential(*layers, nn.Linear(width, CLASSES)))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)
    torch.manual_seed(1 + dist.get_rank())

    is_traced = options.trace and dist.get_rank() == 0
    with profile(record_shapes=True) if is_traced else nullcontext() as profiler:
        report_progress(0, steps)
        for step in range(1, steps + 1):
            inputs = torch.randn(BATCH, FEATURES)
            loss = nn.functional.cross_entropy(model(inputs), teacher(inputs).argmax(dim=1))
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            report_progress(step, steps)
            print(f"step {step} loss {loss.item():.4f}")
    if profiler:
        profiler.export_chrome_trace(options.trace)
    dist.barrier()  # or Gloo may still be busy with the last step as Python exits, and abort
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
