"""A simulated collective. Each rank is two processes, so that computing can overlap sending."""

from collections import defaultdict
from typing import Any

import numpy as np

from dc_gym.simulator.core.ops import BY_BYTES, Op
from dc_gym.simulator.model import Model
from dc_gym.simulator.world import World
from dc_gym.workloads.collective.settings import Collective


class CollectiveModel(Model[Collective]):
    def build(self) -> None:
        job, plan, ranks = self.job, self.plan, len(self.job.hosts)
        self._exchanges, self._width = job.exchanges(), job.connections or 1
        self._rank_done, self._round_done = plan.signal(), plan.signal(job.rounds)
        outgoing, incoming = self._connect()
        for rank, host in enumerate(job.hosts):
            began, ready = plan.signal(), plan.signal()
            self._compute(began, ready)
            self._exchange(host, outgoing[rank], incoming[rank], began, ready)
        self.end_after_rounds(self._rank_done, ranks, self._round_done, job.rounds)
        plan.progress[self.index] = BY_BYTES, int(job.expected_bytes(self.scenario.topology))

    def results(self, world: World) -> dict[str, Any]:
        ends = [self.job.start_seconds, *world.signal_seconds(self._round_done)]
        return {"round_seconds": np.diff(ends).tolist()}

    def _connect(self) -> tuple[dict[int, list[int]], dict[int, list[int]]]:
        """By rank, the sockets that it sends on and those that it receives on."""
        hosts, listener = self.job.hosts, self.plan.process(self.index)
        outgoing, incoming = defaultdict[int, list[int]](list), defaultdict[int, list[int]](list)
        for rank, host in enumerate(hosts):
            for target in self.job.targets(rank):
                ours, theirs = self.plan.connections(
                    self.index, [host] * self._width, hosts[target], counts_delivery=(False, True)
                )
                listener.do(Op.LISTEN, theirs.start, theirs.stop)
                outgoing[rank] += ours
                incoming[target] += theirs
        return outgoing, incoming

    def _compute(self, began: int, ready: int) -> None:
        process = self.plan.process(self.index)
        with process.repeated(self.job.rounds):
            process.do(Op.AWAIT, began, 1, 1)
            for seconds in np.diff([0, *(each.ready_seconds for each in self._exchanges)]):
                process.compute(float(seconds))
                process.do(Op.SIGNAL, ready)

    def _exchange(
        self, host: str, outgoing: list[int], incoming: list[int], began: int, ready: int
    ) -> None:
        process = self.worker(host)
        for socket in outgoing:
            process.do(Op.CONNECT, socket)
        with process.repeated(self.job.rounds):
            process.do(Op.SIGNAL, began)
            for number, (_, steps, chunk_bytes) in enumerate(self._exchanges, start=1):
                process.do(Op.AWAIT, ready, number, len(self._exchanges))
                with process.repeated(steps):
                    process.compute(self.hardware.turn_seconds)
                    for operation, sockets in ((Op.SEND, outgoing), (Op.RECEIVE, incoming)):
                        for place, socket in enumerate(sockets):
                            if part_bytes := (chunk_bytes + place % self._width) // self._width:
                                process.do(operation, socket, part_bytes)
            process.do(Op.SIGNAL, self._rank_done)
