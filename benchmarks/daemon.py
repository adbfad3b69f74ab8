"""`dc-gym control` on every emulated host, or on half of them, beside the same agent in the env.

    python -m benchmarks.daemon --agent least_left
    python -m benchmarks.daemon --costs

Two tenants share a dumbbell's core: one has the even hosts, and the other the odd ones. Where
daemons run, no env exists; this program only starts the jobs and notes when they end. The bundled
workers do not call `report_progress`, so a small process beside each job on each host does.

`--costs` measures one daemon's step beside many connections, and a change of class beside a large
firewall. The second needs the machine's own root.
"""

import argparse
import json
import os
import re
import socket
import subprocess
import sys
import timeit
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from itertools import chain, cycle
from pathlib import Path

import numpy as np
import psutil

import dc_gym
from benchmarks.common import spread
from dc_gym.backend import Counters
from dc_gym.control.seat import Seat, open_host_agent
from dc_gym.control.senses import Senses
from dc_gym.emulator.server import Server
from dc_gym.linux.marking import DscpMarker
from dc_gym.linux.tools import run_here, search_path
from dc_gym.runs.episode import job_entries, last_info, steps_of
from dc_gym.runs.intervals import estimate

HOSTS = [f"h{index}" for index in range(16)]
ADOPTERS = HOSTS[::2]
STREAM = {  # like the bundled streams at 20Mbit, with fewer hosts and jobs, and shorter ones
    "topology": {"kind": "dumbbell", "hosts": len(HOSTS), "rate": "20Mbit", "buffer": "32kB"},
    "time_limit": "60s",
    "stream": {
        "count": 12,
        "load": 1.3,
        "hosts": ADOPTERS,
        "alone": {"median": "500ms", "sigma": 1.2, "max": "3s"},
        "mix": [
            {
                "share": 45,
                "kind": "lightgbm",
                "hosts": 4,
                "data": {"rows": 1000, "features": 12},
                "params": {"num_leaves": 7},
            },
            {"share": 15, "kind": "collective", "op": "allreduce", "hosts": 4}
            | {"size": "100kB", "compute": "40ms"},
            {"share": 25, "kind": "transfer"},
            {"share": 15, "kind": "incast", "senders": 4, "size": "128kB"},
        ],
    },
}
SANDBOX = ["unshare", "--user", "--map-root-user", "--net", "--pid", "--kill-child", "--mount-proc"]
REPORTER = """
import sys
from dc_gym import report_progress
total, rounds = map(int, sys.argv[1:])
print(flush=True)
for share in sys.stdin:
    report_progress(float(share) * total, total, rounds=rounds)
"""
# Its connections wait in the listener's queue, and so take no descriptors at that end.
HOLDER = """
import socket, sys
listener = socket.create_server(("10.9.1.1", 0), backlog=4096)
held = [socket.socket() for _ in range(int(sys.argv[1]))]
for connection in held:
    connection.setsockopt(socket.IPPROTO_IP, 24, 1)  # IP_BIND_ADDRESS_NO_PORT: no search for one
    connection.bind(("10.9.0.1", 0))
    connection.connect(listener.getsockname())
print(flush=True)
sys.stdin.read()
"""
CONNECTIONS, CONNECTIONS_PER_HOLDER, FIREWALL_CHAINS = (2_000, 20_000), 1000, 20_000


def two_tenants(seed: int) -> dict:
    """Every second job of the stream moves to the odd hosts, on the same switches."""
    scenario = dc_gym.load_scenario(STREAM).draw(seed).to_dict()
    moved = re.sub(r'"h(\d+)"', lambda m: f'"h{int(m[1]) + 1}"', json.dumps(scenario["jobs"][1::2]))
    scenario["jobs"][1::2] = json.loads(moved)
    return scenario


def charged_seconds(last: Counters, seed: int) -> list[float]:
    return [job["charged_seconds"] for job in job_entries(last, seed)]


class Cluster(Server):
    """The emulator's network and workers, with nothing that reads a host or sets its controls."""

    def play(self, agent: str, seed: int, hosts: list[str]) -> dict:
        scenario, file = dc_gym.load_scenario(two_tenants(seed)).draw(seed), open_host_agent(agent)
        self.build(scenario)
        self.reset(scenario, seed, scenario.congestion_control)
        if file.action == "cap_priority":
            self._shaper.add_classes()
        daemons = [self._start_daemon(agent, host) for host in hosts]
        reporters = {
            index: [
                self._start(host, "-S", "-c", REPORTER, index + 1, job.total_rounds or 0)
                for host in (HOSTS[place] for place in scenario.job_host_indices[index])
                if host in hosts and file.tier == "hinted"
            ]
            for index, job in enumerate(scenario.jobs)
        }
        for process in chain(daemons, *reporters.values()):
            assert process.stdout.readline(), "a daemon or a reporter did not start"
        states, said = dict(enumerate(Counters.at_start(scenario).jobs)), {}
        cpu_before = daemons_cpu_seconds()
        while self._episode.roster.left():
            self._episode.run_step(scenario.step_seconds)
            for index, state in self._episode.job_states(self._meters.sockets).items():
                states[index], share = state, 1 if state.ended else state.progress
                for reporter in reporters[index] if said.get(index) != share else ():
                    reporter.stdin.write(f"{share}\n".encode())
                said[index] = share
        seconds, cpu_after = self._stage.seconds(), daemons_cpu_seconds()
        for daemon in daemons:
            daemon.terminate()
        assert not any(daemon.wait(60) for daemon in daemons), "a daemon has failed"
        last = replace(Counters.at_start(scenario), seconds=seconds, jobs=tuple(states.values()))
        shares = [(cpu_after[host] - before) / seconds for host, before in cpu_before.items()]
        return {
            "seconds": charged_seconds(last, seed),
            "cpu_shares": shares,
            "saturated_share": self._episode.cpu.saturated_seconds / seconds,
        }

    def _start_daemon(self, agent: str, host: str) -> subprocess.Popen:
        with self._network.namespaces[host].entered():
            run_here("tc", ["qdisc del dev eth0 root"])  # the daemon's shaper is now the link
        flags = "--interface", "eth0", "--link-rate", STREAM["topology"]["rate"], "--mark", "ttl"
        return self._start(host, "-m", "dc_gym.cli", "control", "--agent", agent, *flags)

    def _start(self, host: str, *words: object) -> subprocess.Popen:
        with self._network.namespaces[host].entered():
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
            # Linux shares the CPU by session, and this is not to take the workers' share.
            return subprocess.Popen(
                [sys.executable, *map(str, words)], start_new_session=True, **pipes
            )


def daemons_cpu_seconds() -> dict[str, float]:
    """Of each host's daemon and guard together, with the kernel's work for them."""
    seconds = defaultdict(float)
    for process in psutil.process_iter(["cmdline"]):
        if {"control", "dc_gym.control.guard"} & set(process.info["cmdline"] or ()):
            folder = Path("/proc", str(process.pid))
            nanoseconds = int((folder / "schedstat").read_text().split()[0])
            seconds[str((folder / "ns" / "net").readlink())] += nanoseconds / 1e9
    return seconds


def by_daemons(agent: str, seed: int, hosts: list[str]) -> dict:
    """In a sandbox of its own, which takes every process with it."""
    command = [*SANDBOX, sys.executable, "-m", "benchmarks.daemon", "--agent", agent]
    command += ["--inside", str(seed), *hosts]
    environment = os.environ | {"PATH": search_path(), "OPENBLAS_NUM_THREADS": "1"}
    return json.loads(subprocess.check_output(command, env=environment, timeout=300))


def by_env(agents: list[str], seed: int) -> list[list[float]]:
    with dc_gym.DataCenterEnv(two_tenants(seed)) as env:
        ends = (last_info(steps_of(env, dc_gym.load_agent(name, env), seed)) for name in agents)
        return [charged_seconds(info["counters"], seed) for info in ends]


def milliseconds(work: Callable[[], object]) -> list[float]:
    return [1e3 * seconds for seconds in timeit.repeat(work, number=1, repeat=41)]


def print_step_costs(agent: str) -> None:
    """A datagram goes out before each step, since the daemon reads no sockets on an idle link."""
    run_here("ip", ["addr add 10.9.1.1/32 dev lo", "addr add 10.9.0.1/24 dev eth0"])
    run_here("ip", ["neighbour add 10.9.0.2 lladdr 02:00:00:00:00:02 dev eth0"])
    seat, chatter = Seat(open_host_agent(agent)), socket.socket(type=socket.SOCK_DGRAM)
    senses, holders, medians = Senses("eth0", seat.file.tier, 10e9, 0.02), [], []

    def step() -> int:
        chatter.sendto(b".", ("10.9.0.2", 9))
        seat.decide(view := senses.view(10e9, 0))
        return view.connections

    command = [sys.executable, "-S", "-c", HOLDER, str(CONNECTIONS_PER_HOLDER)]
    for count in CONNECTIONS:
        while len(holders) * CONNECTIONS_PER_HOLDER < count:
            holders.append(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE))
            holders[-1].stdout.readline()
        assert step() == count, "the daemon does not see every connection"
        medians.append(np.median(times := milliseconds(step)))
        print(f"a step with {count:,} connections:", spread(times, " ms"))
    print(f"ratio of the medians: {medians[1] / medians[0]:.1f}")


def print_class_costs() -> None:
    try:
        marker, classes = DscpMarker("eth0", (7, 3, 1)), cycle((1, 2, 3, 0))
    except PermissionError:
        print("a change of class is not measured, since marking needs the machine's own root")
        return
    for count in (0, FIREWALL_CHAINS):
        chains = "".join(f"chain c{index} {{ counter; }}\n" for index in range(count))
        subprocess.run(["nft", "-f", "-"], input=f"table ip t {{\n{chains}}}".encode(), check=True)
        times = milliseconds(lambda: marker.set_class(next(classes)))
        print(f"a change of class beside {count:,} chains:", spread(times, " ms", 2))


def ratio(above: np.ndarray, below: np.ndarray) -> str:
    """Of the scores, with a 95% interval over the seeds, which are the rows."""
    return str(estimate(np.log(above / below).mean(axis=1)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--agent", default="least_left")
    parser.add_argument("--seeds", type=int, default=6)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--inside", nargs="+", help=argparse.SUPPRESS)
    parser.add_argument("--costs", action="store_true")
    options = parser.parse_args()
    if options.costs and options.inside:
        run_here("ip", ["link add eth0 type veth peer name far0"])
        run_here("ip", [f"link set {name} up" for name in ("lo", "eth0", "far0")])
        print_step_costs(options.agent)
        print_class_costs()
        return
    if options.costs:
        sandbox = SANDBOX if os.geteuid() else [SANDBOX[0], *SANDBOX[3:]]
        command = [*sandbox, sys.executable, "-m", "benchmarks.daemon", *sys.argv[1:]]
        environment = os.environ | {"PATH": search_path()}
        sys.exit(subprocess.call([*command, "--inside", "costs"], env=environment, timeout=300))
    if options.inside:
        seed, *hosts = options.inside
        cluster = Cluster(socket.socketpair()[0])
        print(json.dumps(cluster.play(options.agent, int(seed), hosts)), flush=True)
        os._exit(0)

    rows, cpu_shares, saturated_shares = [], [], []
    for seed in range(options.first_seed, options.first_seed + options.seeds):
        every, half = (by_daemons(options.agent, seed, hosts) for hosts in (HOSTS, ADOPTERS))
        rows.append([*by_env(["tcp", options.agent], seed), every["seconds"], half["seconds"]])
        cpu_shares += [100 * share for share in every["cpu_shares"]]
        saturated_shares.append(100 * every["saturated_share"])
        scores = np.exp(np.log(rows[-1]).mean(axis=1))
        line = "seed {}: cubic {:.3f} s, env {:.3f} s, daemons {:.3f} s, half {:.3f} s"
        print(line.format(seed, *scores), flush=True)
    cubic, env, every, half = np.array(rows).transpose(1, 0, 2)
    print(f"\n{options.agent}, emulated, {options.seeds} seeds, with 95% intervals")
    print("score with daemons over score in the env:", ratio(every, env))
    print("speed-up over cubic")
    print("  in the env:", ratio(cubic, env))
    print("  with a daemon on every host:", ratio(cubic, every))
    print("  on half the hosts, for their jobs:", ratio(cubic[:, ::2], half[:, ::2]))
    print("  on half the hosts, for the others' jobs:", ratio(cubic[:, 1::2], half[:, 1::2]))
    print("share of a core, for one host in one episode:", spread(cpu_shares, "%"))
    print("time with no core free, in those episodes:", spread(saturated_shares, "%", 0))


if __name__ == "__main__":
    main()
