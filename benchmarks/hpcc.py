"""RoCE beside HPCC's ns-3 and uet-htsim, from the very same topology and flow files.

Build those outside this repository, optimised: `scratch/third` of
github.com/alibaba-edu/High-Precision-Congestion-Control, and `htsim_roce` of
github.com/ultraethernet/uet-htsim. Then give the program's path. ns-3 gets the settings of its own
run.py for 100 Gbit/s.
"""

import math
import os
import re
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

import dc_gym
from benchmarks.common import DC_GYM, Names, run_commands, spread
from dc_gym.simulator.backend import SimBackend
from dc_gym.simulator.compiler import load_core
from dc_gym.workloads.flows.arrivals import draw_arrivals
from dc_gym.workloads.flows.sizes import BUNDLED

CONTROLS = "none", "dcqcn", "hpcc"
INCASTS = (2, 4e6), (4, 2e5), (8, 1e6), (16, 1e7), (24, 5e4), (32, 2e6), (60, 5e5)
HOSTS, RATE_BPS = 320, 1e11

_NS3_SETTINGS = """
    ENABLE_QCN 1  USE_DYNAMIC_PFC_THRESHOLD 1  PACKET_PAYLOAD_SIZE 1000  BUFFER_SIZE 32
    ALPHA_RESUME_INTERVAL 1  RATE_DECREASE_INTERVAL 4  RP_TIMER 300  EWMA_GAIN 0.00390625
    CLAMP_TARGET_RATE 0  FAST_RECOVERY_TIMES 1  RATE_AI 20Mb/s  RATE_HAI 200Mb/s  MIN_RATE 1000Mb/s
    L2_CHUNK_SIZE 4000  L2_ACK_INTERVAL 1  L2_BACK_TO_ZERO 0  RATE_BOUND 1  ACK_HIGH_PRIO 1
    HAS_WIN 0  VAR_WIN 0  FAST_REACT 0  GLOBAL_T 1  U_TARGET 0.95  MI_THRESH 0
    INT_MULTI 1  MULTI_RATE 0  SAMPLE_FEEDBACK 0
    KMIN_MAP 2 100000000000 400 400000000000 1600  KMAX_MAP 2 100000000000 1600 400000000000 6400
    PMAX_MAP 2 100000000000 0.2 400000000000 0.2
    TOPOLOGY_FILE topology.txt  FLOW_FILE flows.txt  FCT_OUTPUT_FILE fct.txt  TRACE_FILE trace.txt
    TRACE_OUTPUT_FILE trace.tr  PFC_OUTPUT_FILE pfc.txt  QLEN_MON_FILE queues.txt
    ENABLE_TRACE 0  QLEN_MON_START 10000000000  SIMULATOR_STOP_TIME 3
"""  # it neither traces nor watches queues, which would slow it
_NS3_CONTROLS = {  # a later setting replaces an earlier one
    "none": "CC_MODE 0",
    "dcqcn": "CC_MODE 1",
    "hpcc": "CC_MODE 3 RATE_AI 40Mb/s HAS_WIN 1 VAR_WIN 1 FAST_REACT 1 INT_MULTI 4 ACK_HIGH_PRIO 0",
}


def write_case(folder, fabric, rows):
    """`rows` has each flow's source, target, bytes and start."""
    job = {"kind": "transfer", "src": "h0", "dst": "h1", "size": "1B"}
    document = {"topology": fabric | {"rate": "100Gbit"}, "jobs": [job]}
    topology = dc_gym.load_scenario(document).draw(0).topology
    numbers = {node: n for n, node in enumerate(topology.hosts + topology.switches)}
    lines = [f"{len(numbers)} {len(topology.switches)} {len(topology.links)}"]
    lines.append(" ".join(str(numbers[switch]) for switch in topology.switches))
    for link in topology.links:
        near, far = map(numbers.get, link.ends)
        lines.append(f"{near} {far} {link.rate_bps // 10**9}Gbps 1000ns 0")
    (folder / "topology.txt").write_text("\n".join(lines))
    flows = [f"{a} {b} 3 100 {size:.0f} {2 + start:.9f}" for a, b, size, start in rows]
    (folder / "flows.txt").write_text("\n".join([str(len(flows)), *flows, ""]))


def write_fat_tree(folder, sizes, load, seconds, seed):
    per_second = load * HOSTS * RATE_BPS / 8 / BUNDLED[sizes].mean_bytes
    count, hosts = round(per_second * seconds), np.arange(HOSTS)
    flows = draw_arrivals(BUNDLED[sizes], per_second, count, hosts, np.ones(HOSTS), seed)
    columns = flows.sources, flows.targets, flows.sizes_bytes, flows.start_seconds
    write_case(folder, {"file": "hpcc_fat_tree"}, zip(*columns, strict=True))


def child_seconds(command, folder, **variables):
    """The CPU time of a whole run, and the most bytes that it held."""
    with (folder / "log.txt").open("w") as log:
        options = {"cwd": folder, "stdout": log, "env": os.environ | variables}
        with subprocess.Popen(command, **options) as child:
            _, status, usage = os.wait4(child.pid, 0)
    assert status == 0, (folder / "log.txt").read_text()[-2000:]
    return usage.ru_utime + usage.ru_stime, 1024 * usage.ru_maxrss


def run_ns3(program, folder, control, seed=1):
    """Its results, and its CPU time."""
    (folder / "config.txt").write_text(_NS3_SETTINGS + _NS3_CONTROLS[control])
    (folder / "trace.txt").write_text("0\n")
    variables = {"LD_LIBRARY_PATH": str(program.parents[1]), "NS_GLOBAL_VALUE": f"RngRun={seed}"}
    seconds, _ = child_seconds([program, "config.txt"], folder, **variables)
    assert "Drop" not in (folder / "log.txt").read_text()
    return read_results((folder / "fct.txt").read_text()), seconds


def scenario_in(folder, control):
    return {
        "transport": "roce",
        "congestion_control": control,
        "topology": str(folder / "topology.txt"),
        "step": "1ms",
        "time_limit": "1s",
        "jobs": [{"kind": "flows", "path": str(folder / "flows.txt")}],
    }


def run_ours(folder, control, seed=1):
    """As `run_ns3`, from reading the files to writing the results."""
    load_core()
    start, backend = time.process_time(), SimBackend()
    backend.reset(dc_gym.load_scenario(scenario_in(folder, control)).draw(seed), seed)
    end = backend.run_on()
    assert not end.port_drops.any()
    text = backend.files()["0-flows-0/fct.txt"].decode()
    return read_results(text), time.process_time() - start


def read_results(text):
    """Each flow's bytes, time and time alone, in the order of its addresses and source port."""
    rows = sorted(line.split() for line in text.splitlines())
    return np.array([[row[4], row[6], row[7]] for row in rows], float).T


def incasts(ns3: Path, controls: Names = None, seeds: int = 3):
    """The slowest flow's time, over ns-3's. Only DCQCN draws anything, so only it gets seeds."""
    for senders, size_bytes in INCASTS:
        with tempfile.TemporaryDirectory() as name:
            rows = [(sender + 1, 0, size_bytes, 0) for sender in range(senders)]
            write_case(folder := Path(name), {"kind": "star", "hosts": senders + 1}, rows)
            cells = []
            for control in controls or CONTROLS:
                own_seeds = range(1, 1 + (seeds if control == "dcqcn" else 1))
                ours = np.mean([run_ours(folder, control, s)[0][1].max() for s in own_seeds])
                theirs = np.mean([run_ns3(ns3, folder, control, s)[0][1].max() for s in own_seeds])
                cells.append(f"{control} {ours / 1e3:.0f} us, {ours / theirs - 1:+.1%}")
        print(f"{senders} x {size_bytes / 1e3:g} kB: {'; '.join(cells)}", flush=True)


def fat_tree(
    ns3: Path,
    controls: Names = None,
    sizes: str = "websearch",
    load: float = 0.3,
    seconds: float = 0.005,
    seed: int = 1,
):
    """Slowdowns, ours and then ns-3's, both over its times alone; and the ratio of CPU times."""
    with tempfile.TemporaryDirectory() as name:
        write_fat_tree(folder := Path(name), sizes, load, seconds, seed)
        for control in controls or CONTROLS[1:]:
            (sizes_bytes, theirs, alone), their_seconds = run_ns3(ns3, folder, control)
            runs = [run_ours(folder, control, own_seed) for own_seed in range(3)]
            for label, chosen in {"all": sizes_bytes > 0, "small": sizes_bytes <= 1e5}.items():
                cells = []
                for share in (50, 99):
                    ours = [np.percentile((run[0][1] / alone)[chosen], share) for run in runs]
                    other = np.percentile((theirs / alone)[chosen], share)
                    miss = np.median(ours) / other - 1
                    cells.append(f"p{share} {spread(ours)} for {other:.2f}, {miss:+.1%}")
                print(f"{control}, {chosen.sum()} flows ({label}): {'; '.join(cells)}")
            ratios = [their_seconds / own_seconds for _, own_seconds in runs]
            print(
                f"{control}: ns-3 took {their_seconds:.0f} s, {spread(ratios, 'x', 1)}", flush=True
            )


def usual(control: str = "dcqcn", sizes: str = "websearch", load: float = 0.3):
    """The time and memory of `dc-gym run` on the usual 0.1 s of flows."""
    with tempfile.TemporaryDirectory() as name:
        write_fat_tree(folder := Path(name), sizes, load, 0.1, 1)
        (folder / "case.yaml").write_text(str(scenario_in(folder, control)))
        command = [*DC_GYM, "run", "case.yaml", "--backend", "sim", "--output", "run"]
        seconds, most_bytes = child_seconds(command, folder)
    print(f"{seconds:.0f} CPU-seconds, {most_bytes / 1e6:.0f} MB")


def htsim(program: Path, size_bytes: int = 2_000_000, trials: int = 5):
    """A permutation on a fat tree of 128 hosts, under PFC alone with one ECMP path for a flow."""
    tier = "Downlink_speed_Gbps 100\nDownlink_Latency_ns 1000\nRadix_Down"
    tiers = f"Tier 0\n{tier} 4\nRadix_Up 4\nTier 1\n{tier} 4\nRadix_Up 4\nTier 2\n{tier} 8\n"
    ring = np.random.default_rng(0).permutation(128)
    flows = [
        f"{a}->{b} start 0 size {size_bytes}" for a, b in zip(ring, np.roll(ring, 1), strict=True)
    ]
    with tempfile.TemporaryDirectory() as name:
        (folder := Path(name)).joinpath("topology.txt").write_text(
            f"Nodes 128\nTiers 3\nPodsize 16\n{tiers}"
        )
        (folder / "flows.txt").write_text("\n".join(["Nodes 128", "Connections 128", *flows, ""]))
        # It builds the same tree itself, since with `-topo` it wants each queue's size in the file.
        command = [program, "-tm", "flows.txt", "-nodes", "128", "-linkspeed", "100000"]
        command += ["-mtu", "1000", "-strat", "ecmp_host", "-paths", "1", "-o", "log.dat"]
        command += ["-q", "1000", "-pfc_thresholds", "120", "150", "-end"]
        child_seconds([*command, str(size_bytes // 1000)], folder)  # us, at 8% of the link
        ends_us = re.findall(r"finished at (\S+)", (folder / "log.txt").read_text())
        assert len(ends_us) >= len(flows)
        # Its finished senders go on making events, so it must stop when the last has ended.
        last_us, ratios = math.ceil(max(map(float, ends_us))), []
        for _ in range(trials):
            (_, ours, _), seconds = run_ours(folder, "none")
            ratios.append(child_seconds([*command, str(last_us)], folder)[0] / seconds)
    print(f"slowest flow {ours.max() / 1e3:.0f} us for {last_us}; {spread(ratios, 'x', 1)}")


if __name__ == "__main__":
    run_commands(incasts, fat_tree, usual, htsim)
