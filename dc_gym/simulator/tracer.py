"""Tells a connection's route once it carries data, which is when the emulator can."""

import numpy as np

from dc_gym.scenario.routes import TRACED_FROM_BYTES, Pair, Route, Routes
from dc_gym.simulator.core.memory import NONE
from dc_gym.simulator.world import Blueprint, World


class Tracer:
    def __init__(self, blueprint: Blueprint, world: World) -> None:
        scenario, self._sockets = blueprint.scenario, world.tables["sockets"]
        self._hosts, self._hops = scenario.topology.hosts, world.tables["hops_table"]["port"]
        traced_jobs = [job.keeps_connections for job in scenario.jobs]
        is_traced = np.take(traced_jobs, self._sockets["job"]) & scenario.topology.has_cycles
        self._waiting = np.flatnonzero(is_traced)
        self._sent_bytes = self._sockets["sent_bytes"]
        self._routes = Routes()

    def routes(self) -> Routes:
        if self._waiting.size:
            is_busy = self._sent_bytes[self._waiting] >= TRACED_FROM_BYTES
            if np.count_nonzero(is_busy):
                self._routes = self._routes.plus(map(self._trace, self._waiting[is_busy]))
                self._waiting = self._waiting[~is_busy]
        return self._routes

    def _trace(self, index: int) -> tuple[Pair, Route]:
        socket, route = self._sockets[index], []
        hop = socket["route"]
        while self._hops[hop] != NONE:
            route.append(int(self._hops[hop]) - len(self._hosts))
            hop += 1
        ends = self._hosts[socket["host"]], self._hosts[self._sockets["host"][socket["peer"]]]
        return (int(socket["job"]), *ends), tuple(route[1:])  # without the host's own port
