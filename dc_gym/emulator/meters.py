"""Reading the kernel's counters: queues, sockets, retransmissions and CPU time."""

import os
import re
import struct
from pathlib import Path

import numpy as np

from dc_gym.backend import LEVELS, Floats
from dc_gym.emulator.channel import MEASURED, MEASURED_ON_HOSTS, MEASURED_ON_PORTS
from dc_gym.emulator.network import Network
from dc_gym.linux.host_meter import HostMeter
from dc_gym.linux.netlink import QUEUE_BYTES, Queues
from dc_gym.scenario.topology import Topology

_SATURATED_SHARE = 0.95
_CPU_TIMES = Path("/proc/stat")


class Meters:
    """Port and host counters since the last `zero()`."""

    def __init__(self, network: Network, queues: dict[str, Queues], topology: Topology) -> None:
        self._queues = queues
        self._switches = [queues[switch] for switch in topology.switches]
        self._edges = {port.peer: queues[port.peer] for port in topology.uplinks}
        self._hosts: list[tuple[HostMeter, str, int]] = []  # with its switch, and its port there
        for uplink in topology.uplinks:
            port = [port.peer for port in topology.ports_of[uplink.peer]].index(uplink.node)
            with network.namespaces[uplink.node].entered():
                self._hosts.append((HostMeter(queues[uplink.node]), uplink.peer, port))
        self.sockets = {  # as the last `read` found them
            host: meter.sockets
            for host, (meter, _, _) in zip(topology.hosts, self._hosts, strict=True)
        }
        names = MEASURED_ON_PORTS * len(topology.ports) + MEASURED_ON_HOSTS * len(topology.hosts)
        self._packing = struct.Struct(f"{len(names)}d")  # faster than NumPy's conversion
        self._order = np.argsort([MEASURED.index(name) for name in names], kind="stable")
        self._is_total = np.array([name not in LEVELS for name in names])[self._order]
        self._origin: Floats = np.zeros(len(names))

    def zero(self) -> None:
        self._origin = self._origin + self.read() * self._is_total

    def read(self) -> Floats:
        """The arrays of MEASURED, end to end."""
        values: list[float] = []
        for row in self.ports():
            values += row
        # One request to a switch tells what all its hosts have sent and been sent.
        traffic = {switch: queues.read_traffic() for switch, queues in self._edges.items()}
        for meter, switch, port in self._hosts:
            sent_packets, received_packets, sent_bytes, _ = traffic[switch][port]
            values += meter.read_given(sent_bytes, sent_packets, received_packets)
        return np.frombuffer(self._packing.pack(*values))[self._order] - self._origin

    def ports(self) -> list[tuple[int, ...]]:
        """QUEUE_FIELDS for each, as the kernel counts them."""
        return [row for switch in self._switches for row in switch.read()]

    def queued_bytes(self) -> int:
        """In every queue, the hosts' own included."""
        return sum(row[QUEUE_BYTES] for queues in self._queues.values() for row in queues.read())


class CpuMeter:
    """How busy the cores we may run on have been, whoever kept them busy."""

    def __init__(self, now: float) -> None:
        self.busy_seconds = self.saturated_seconds = self.stolen_seconds = 0.0
        self._cores = {f"cpu{core}" for core in os.sched_getaffinity(0)}
        self._sampled_at = now
        self._idle_seconds, self._stolen_before = self._read_idle_and_stolen_seconds()
        self._quota_files = _quota_files()
        self._throttles = self._read_throttles()

    def sample(self, now: float) -> None:
        # Idle time is measured exactly. Busy time is only sampled, and misses short bursts.
        idle_seconds, stolen_seconds = self._read_idle_and_stolen_seconds()
        self.stolen_seconds = stolen_seconds - self._stolen_before
        window_seconds = now - self._sampled_at
        busy_seconds = max(window_seconds - (idle_seconds - self._idle_seconds), 0)
        self.busy_seconds += busy_seconds
        throttles = self._read_throttles()
        if busy_seconds >= _SATURATED_SHARE * window_seconds or throttles > self._throttles:
            self.saturated_seconds += window_seconds
        self._sampled_at, self._idle_seconds, self._throttles = now, idle_seconds, throttles

    def _read_throttles(self) -> int:
        """Under a container's CPU quota, we wait while the cores look idle."""
        text = "".join(file.read_text() for file in self._quota_files)
        return sum(map(int, re.findall(r"nr_throttled (\d+)", text)))

    def _read_idle_and_stolen_seconds(self) -> tuple[float, float]:
        """Means over the cores. A hypervisor steals time even from cores that are mostly idle."""
        lines = (line.split(None, 9) for line in _CPU_TIMES.read_text().splitlines())
        cores = [line for line in lines if line[0] in self._cores]
        idle_ticks = sum(int(core[4]) + int(core[5]) for core in cores)
        stolen_ticks = sum(int(core[8]) for core in cores)
        ticks_per_second = len(cores) * os.sysconf("SC_CLK_TCK")
        return idle_ticks / ticks_per_second, stolen_ticks / ticks_per_second


def _quota_files() -> list[Path]:
    """Of our control group and those above it, in either version of cgroups."""
    files = []
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or "cpu" in controllers.split(","):
            own = Path(path.lstrip("/"))
            files += [
                Path("/sys/fs/cgroup", controllers, g, "cpu.stat") for g in (own, *own.parents)
            ]
    return [file for file in files if os.access(file, os.R_OK)]
