"""RoCE's congestion controls on endless many-to-one flows, once they have converged. Simulated."""

import numpy as np

import dc_gym
from benchmarks.common import Names, run_commands
from dc_gym.simulator.backend import SimBackend
from dc_gym.workloads.matrix.tally import jain_index

CONTROLS = "none", "dcqcn", "hpcc", "swift", "rlcc", "learned_roce"
COUNTS = 2, 8, 32, 128, 512, 2048, 8192
STEPS = 200  # of 0.5 ms, to converge and then to be measured
FIRST_SEED = 4000  # lower ones guided the design


def converged(control, count, seed):
    """The bottleneck's use, its mean queue in kB, the share of time a host is paused, fairness."""
    job = {"kind": "matrix", "pattern": "hotspot", "connections": count}
    changes = {"congestion_control": control, "jobs": [job]}
    scenario = dc_gym.load_scenario("tasks/roce_many_to_one-v1", changes).draw(seed)
    backend, uncapped = SimBackend(), dc_gym.Controls(scenario.topology.host_rates_bps)
    backend.reset(scenario, seed)
    first = backend.advance(uncapped, STEPS * scenario.step_seconds)
    sent_bytes = backend.world.tables["sockets"]["acked_bytes"][: 2 * count : 2]
    before_bytes = sent_bytes.copy()
    steps = [backend.advance(uncapped, scenario.step_seconds) for _ in range(STEPS)]
    last, port = steps[-1], steps[-1].port_sent_bytes.argmax()
    seconds = last.seconds - first.seconds
    assert not last.port_drops.any()
    return (
        8 * (last.port_sent_bytes - first.port_sent_bytes)[port] / 1e11 / seconds,
        np.mean([step.port_queue_bytes[port] for step in steps]) / 1e3,
        (last.port_pause_seconds - first.port_pause_seconds).max() / seconds,
        jain_index((sent_bytes - before_bytes).astype(float).tolist()),
    )


def table(controls: Names = None, seeds: int = 3):
    """Means over the seeds, as use, queue, time paused and Jain's index."""
    for control in controls or CONTROLS:
        print(control)
        for count in COUNTS:
            runs = np.array([converged(control, count, FIRST_SEED + n) for n in range(seeds)])
            use, queue_kb, paused, fairness = runs.mean(axis=0)
            figures = f"{use:.1%} (least {runs[:, 0].min():.1%}), {queue_kb:,.0f} kB"
            print(f"  {count}: {figures}, paused {paused:.1%}, Jain {fairness:.2f}", flush=True)


if __name__ == "__main__":
    run_commands(table)
