"""Tells a connection's route once it carries data, which is when the emulator can."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from dc_gym.scenario.routes import TRACED_FROM_BYTES, Pair, Route, Routes
from dc_gym.simulator.blueprint import Blueprint
from dc_gym.simulator.core.memory import NONE
from dc_gym.simulator.world import World


class Tracer:
    def __init__(self, blueprint: Blueprint, world: World) -> None:
        scenario, self._world = blueprint.scenario, world  # no views, which a copy would lose
        self._hosts = scenario.topology.hosts
        self._first_switch_port = blueprint.network.first_switch_port
        jobs = blueprint.tables["jobs"][["first_socket", "end_socket"]].tolist()
        has_choice = scenario.topology.has_cycles and scenario.fabric.ecmp != "spray"
        self._untraced = {  # by job
            index: np.arange(*sockets)
            for index, sockets in enumerate(jobs if has_choice else ())
            if scenario.jobs[index].keeps_connections
        }
        self._routes = Routes()
        self._all_untraced: NDArray[np.intp] | None = None
        self._was_steered, self._has_forgotten = np.zeros(len(self._hosts), bool), False

    def forget_steered(self, paths: NDArray[np.float64]) -> None:
        """A host that an agent has steered has no fixed routes."""
        is_new = (paths[: len(self._hosts)] > 0) & ~self._was_steered
        if is_new.any():
            self._was_steered |= is_new
            gone = {self._hosts[host] for host in np.flatnonzero(is_new)}
            self._routes = Routes((k, v) for k, v in self._routes.items() if k[1] not in gone)
            self._has_forgotten = True

    def has_news(self) -> bool:
        """Whether a look at all jobs would find a route. It is much quicker than that look."""
        if not self._untraced:
            return False
        if self._has_forgotten:
            return True
        if self._all_untraced is None:
            self._all_untraced = np.concatenate(list(self._untraced.values()))
        sent_bytes = self._world.tables["sockets"]["sent_bytes"][self._all_untraced]
        return bool(np.count_nonzero(sent_bytes >= TRACED_FROM_BYTES))

    def routes(self, jobs: Iterable[int]) -> Routes:
        """All that are known, after a look at these jobs: those that ran since the last call."""
        if not self._untraced:
            return self._routes
        sent_bytes, found = self._world.tables["sockets"]["sent_bytes"], []
        for job in jobs:
            if (sockets := self._untraced.get(job)) is not None:
                is_busy = sent_bytes[sockets] >= TRACED_FROM_BYTES
                if np.count_nonzero(is_busy):
                    found += sockets[is_busy].tolist()
                    self._untraced[job] = sockets[~is_busy]
        self._has_forgotten = False
        if found:
            is_kept = ~self._was_steered[self._world.tables["sockets"]["host"][found]]
            self._routes = self._routes.plus(map(self._trace, np.compress(is_kept, found)))
            self._all_untraced = None
        return self._routes

    def _trace(self, index: int) -> tuple[Pair, Route]:
        sockets, hops = self._world.tables["sockets"], self._world.tables["route_hops"]["port"]
        socket, route = sockets[index], []
        hop = socket["route"]
        while hops[hop] != NONE:
            route.append(int(hops[hop]) - self._first_switch_port)
            hop += 1
        ends = self._hosts[socket["host"]], self._hosts[sockets["host"][socket["peer"]]]
        return (int(socket["job"]), *ends), tuple(route[1:])  # without the host's own port
