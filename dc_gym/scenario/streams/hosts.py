"""The hosts that a stream places its jobs on."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from dc_gym.scenario.topology import Topology
from dc_gym.scenario.traffic import Floats


class Racks:
    """A rack is the hosts that can stand in for each other: same switch, same rate."""

    def __init__(self, topology: Topology, pool: Sequence[str], rng: np.random.Generator) -> None:
        self._topology, self._pool, self._rng = topology, pool, rng
        racks: dict[tuple[str, int], list[str]] = defaultdict(list)
        for index in rng.permutation(len(pool)).tolist():
            uplink = topology.ports_of[pool[index]][0]
            racks[uplink.peer, uplink.link.rate_bps].append(pool[index])
        self._racks = list(racks.values())
        self._rack_of = {host: rack for rack in self._racks for host in rack}
        self._free_at_seconds = dict.fromkeys(pool, 0.0)

    def any_hosts(self, count: int, but: set[str]) -> list[str]:
        """Each as likely as the others. They stand for their racks until the job arrives."""
        picks = self._rng.choice(len(self._pool), min(count + len(but), len(self._pool)), False)
        return [host for index in picks.tolist() if (host := self._pool[index]) not in but][:count]

    def take(
        self, like: Sequence[str], but: set[str], start_seconds: float, seconds: float
    ) -> tuple[list[str], float]:
        """For each host, the one of its rack that should be free soonest, or has been longest;
        and when the job starts."""
        free_at, taken = self._free_at_seconds, list[str]()
        for stand_in in like:
            others = (h for h in self._rack_of[stand_in] if h not in taken and h not in but)
            taken.append(min(others, key=free_at.__getitem__))
        for host in (*taken, *(but & free_at.keys())):
            free_at[host] = max(free_at[host], start_seconds) + seconds
        return taken, start_seconds

    def bottleneck_seconds(self, link_seconds: Floats, host_seconds: float) -> float:
        """The most work of any link. A rack's hosts share theirs evenly, in each direction."""
        topology, shared = self._topology, link_seconds.copy()
        for rack in self._racks:
            hosts = np.array([topology.host_index[host] for host in rack])
            for links in (topology.downlink_indices[hosts], len(topology.ports) + hosts):
                shared[links] = link_seconds[links].mean()
        return float(shared.max())


class Servers:
    """As `Racks`, for servers of several GPUs. A job takes whole ones, and waits until they should
    be free. They are the bottleneck."""

    def __init__(self, topology: Topology, pool: Sequence[str], rng: np.random.Generator) -> None:
        self._servers, self._rng, self._host_count = topology.by_server(pool), rng, len(pool)
        self._free_at_seconds = np.zeros(len(self._servers))

    def any_hosts(self, count: int, but: set[str]) -> list[str]:
        return self._first(self._rng.permutation(len(self._servers)), count, but)[0]

    def take(
        self, like: Sequence[str], but: set[str], start_seconds: float, seconds: float
    ) -> tuple[list[str], float]:
        free_at = np.maximum(self._free_at_seconds, start_seconds)
        order = np.lexsort((self._rng.random(len(free_at)), free_at))
        hosts, used = self._first(order, len(like), but)
        start_seconds = free_at[used].max(initial=start_seconds)
        self._free_at_seconds[used] = start_seconds + seconds
        return hosts, float(start_seconds)

    def bottleneck_seconds(self, link_seconds: Floats, host_seconds: float) -> float:
        return host_seconds / self._host_count

    def _first(
        self, order: Iterable[int], count: int, but: set[str]
    ) -> tuple[list[str], list[int]]:
        """So many hosts, and their servers' numbers."""
        places = [(host, n) for n in order for host in self._servers[n] if host not in but][:count]
        return [host for host, _ in places], [number for _, number in places]
