"""A simulated LLM job. A GPU has a second process, for collectives that overlap its computing."""

import math
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from dc_gym.simulator.core.ops import BY_BYTES, Op
from dc_gym.simulator.model import Model
from dc_gym.simulator.plan import Process
from dc_gym.simulator.world import World
from dc_gym.workloads.collective.settings import Operation, ring_steps
from dc_gym.workloads.llm.load import Exchanges
from dc_gym.workloads.llm.rings import shares_sent
from dc_gym.workloads.llm.schedule import Pass, passes_of
from dc_gym.workloads.llm.settings import Llm

# A real ring has a step for each rank, and keeps all its links busy throughout. These few steps
# move the same bytes, and are enough to make the fast links wait for a slow one.
_MOST_STEPS_BETWEEN_SERVERS = 4
_STEP_SECONDS = 1e-6  # the latency of each real step
_GRADIENT_BUCKETS = 4


class _Rank(NamedTuple):
    number: int
    main: Process
    side: Process  # runs collectives in the order in which `main` issues them
    issued: int  # signals
    done: int

    @contextmanager
    def repeated(self, times: int) -> Iterator[None]:
        with self.main.repeated(times), self.side.repeated(times):
            yield


class _Ring(NamedTuple):
    """One group's sockets for one operation. Each has its share of the tensor in a step."""

    sends: dict[str, list[tuple[int, float]]]
    receives: dict[str, list[tuple[int, float]]]
    steps: int
    ended: int  # a signal


class LlmModel(Model[Llm]):
    def build(self) -> None:
        job, plan, layout = self.job, self.plan, self.job.layout
        self._sockets: dict[tuple[object, str, str], list[tuple[int, int]]] = {}
        self._rings: dict[tuple[bool, Operation, range], _Ring] = {}
        self._listener = plan.process(self.index)
        self._openers = {host: self.worker(host) for host in job.hosts}
        opened, rank_done = plan.signal(), plan.signal()
        self._round_done = plan.signal(job.rounds)
        schedules = [passes_of(stage, layout) for stage in range(layout.pipeline)]
        for number in range(layout.gpus):
            processes = plan.process(self.index), plan.process(self.index)
            rank = _Rank(number, *processes, plan.signal(), plan.signal())
            rank.main.do(Op.AWAIT, opened, layout.gpus)
            with rank.repeated(job.rounds):
                for times, passes in schedules[number // layout.stage_gpus]:
                    with rank.repeated(times):
                        for each in passes:
                            self._pass(rank, each)
                self._issue(rank, job.load.closing, 1, is_awaited=True)
                rank.main.do(Op.TAKE, rank.done)
                rank.main.do(Op.SIGNAL, rank_done)
                rank.main.do(Op.AWAIT, self._round_done, 1, 1)
        for opener in self._openers.values():
            opener.do(Op.SIGNAL, opened)
        self.end_after_rounds(rank_done, layout.gpus, self._round_done, job.rounds)
        plan.progress[self.index] = BY_BYTES, int(self.scenario.job_expected_bytes[self.index])

    def results(self, world: World) -> dict[str, Any]:
        seconds = np.diff([self.job.start_seconds, *world.signal_seconds(self._round_done)])
        results: dict[str, Any] = {"round_seconds": seconds.tolist()}
        if len(seconds):
            exposed = seconds.mean() - self.job.load.computing_seconds(self.job.layout)
            results["iteration_seconds"] = float(seconds.mean())
            results["exposed_seconds"] = max(float(exposed), 0.0)
        return results

    @cached_property
    def _waits_for_network(self) -> bool:
        """In each layer. If not, it is all the same how computing and collectives alternate."""
        load, layout = self.job.load, self.job.layout
        names = {group for _, group in (*load.forward, *load.backward, *load.prefetched)}
        groups = {layout.group_of(rank, name) for name in names for rank in range(layout.gpus)}
        return any(map(self._spans_servers, groups))

    @cached_property
    def _blocks(self) -> int:
        layers = max(self.job.load.layers // self.job.layout.interleave, 1)
        return layers if self._waits_for_network else min(layers, _GRADIENT_BUCKETS)

    def _spans_servers(self, ranks: range) -> bool:
        return len({self.scenario.topology.server_of(self.job.hosts[rank]) for rank in ranks}) > 1

    def _pass(self, rank: _Rank, each: Pass) -> None:
        """Through one part of the pipeline."""
        job, load, layout = self.job, self.job.load, self.job.layout
        stride = layout.stage_gpus if each.is_forward else -layout.stage_gpus
        before, host, after = (
            job.hosts[(rank.number + n * stride) % layout.gpus] for n in (-1, 0, 1)
        )
        for _, socket in (sockets := self._connect(stride, before, host) if each.receives else []):
            rank.main.do(Op.RECEIVE, socket, math.ceil(load.boundary_bytes / len(sockets)))
        overlaps = load.prefetched or load.each_backward or each.is_last
        blocks = self._blocks if overlaps or self._waits_for_network else 1
        parts = blocks * layout.interleave
        if load.prefetched:
            self._issue(rank, load.prefetched, parts, is_awaited=True)
            with rank.repeated(blocks - 1):
                rank.main.do(Op.TAKE, rank.done)
                self._issue(rank, load.prefetched, parts, is_awaited=True)
                self._block(rank, each, parts)
            rank.main.do(Op.TAKE, rank.done)
        with rank.repeated(1 if load.prefetched else blocks):
            self._block(rank, each, parts)
        for socket, _ in (sockets := self._connect(stride, host, after) if each.sends else []):
            rank.main.do(Op.SEND, socket, math.ceil(load.boundary_bytes / len(sockets)))

    def _block(self, rank: _Rank, each: Pass, parts: int) -> None:
        load = self.job.load
        rank.main.compute(
            (load.forward_seconds if each.is_forward else load.backward_seconds) / parts
        )
        self._exchange(rank, rank.main, load.forward if each.is_forward else load.backward, parts)
        if not each.is_forward:
            self._issue(rank, load.each_backward, parts)
            self._issue(rank, load.last_backward if each.is_last else {}, parts)

    def _issue(
        self, rank: _Rank, exchanges: Exchanges, parts: int, is_awaited: bool = False
    ) -> None:
        if exchanges or is_awaited:
            rank.main.do(Op.SIGNAL, rank.issued)
            rank.side.do(Op.TAKE, rank.issued)
            self._exchange(rank, rank.side, exchanges, parts)
        if is_awaited:
            rank.side.do(Op.SIGNAL, rank.done)

    def _exchange(self, rank: _Rank, process: Process, exchanges: Exchanges, parts: int) -> None:
        host = self.job.hosts[rank.number]
        for (operation, group), size_bytes in exchanges.items():
            if len(ranks := self.job.layout.group_of(rank.number, group)) == 1:
                continue
            ring = self._ring(process is rank.side, operation, ranks)
            process.compute(ring_steps(operation, len(ranks)) * _STEP_SECONDS)
            with process.repeated(ring.steps):
                for step, ends in ((Op.SEND, ring.sends), (Op.RECEIVE, ring.receives)):
                    for socket, share in ends[host]:
                        process.do(step, socket, math.ceil(share * size_bytes / parts))
            process.do(Op.MEET, ring.ended, len(ranks))

    def _ring(self, is_aside: bool, operation: Operation, ranks: range) -> _Ring:
        if (key := (is_aside, operation, ranks)) not in self._rings:
            most_steps = _MOST_STEPS_BETWEEN_SERVERS if self._spans_servers(ranks) else 1
            steps = min(ring_steps(operation, len(ranks)), most_steps)
            ring = _Ring(defaultdict(list), defaultdict(list), steps, self.plan.signal())
            hosts = [self.job.hosts[rank] for rank in ranks]
            for pair, share in shares_sent(operation, hosts, self.scenario.topology).items():
                for ours, theirs in (sockets := self._connect(str(is_aside), *pair)):
                    ring.sends[pair[0]].append((ours, share / steps / len(sockets)))
                    ring.receives[pair[1]].append((theirs, share / steps / len(sockets)))
            self._rings[key] = ring
        return self._rings[key]

    def _connect(self, use: object, sender: str, receiver: str) -> list[tuple[int, int]]:
        """Both ends of each connection. What may overlap in time has connections of its own."""
        if (key := (use, sender, receiver)) not in self._sockets:
            server_of = self.scenario.topology.server_of
            count = 1 if server_of(sender) == server_of(receiver) else self.job.connections
            ours, theirs = self.plan.connections(
                self.index, [sender] * count, receiver, counts_delivery=(False, True)
            )
            self._listener.do(Op.LISTEN, theirs.start, theirs.stop)
            for socket in ours:
                self._openers[sender].do(Op.CONNECT, socket)
            self._sockets[key] = list(zip(ours, theirs, strict=True))
        return self._sockets[key]
