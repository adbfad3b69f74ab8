"""The simulator, as the environment sees it."""

from typing import Any
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray

from dc_gym.backend import (
    FLOW_ENGINE,
    HOST_COUNTERS,
    PORT_COUNTERS,
    SIMULATOR,
    STATUSES,
    Controls,
    Counters,
    Floats,
    JobState,
)
from dc_gym.errors import MachineError, prefixing
from dc_gym.host.congestion import Control
from dc_gym.job_board import JobBoard
from dc_gym.scenario.job import implementation
from dc_gym.scenario.scenario import Scenario
from dc_gym.simulator import congestion
from dc_gym.simulator.blueprint import Blueprint
from dc_gym.simulator.compiler import UNSET, advance
from dc_gym.simulator.core.ops import FAILED, FINISHED
from dc_gym.simulator.core.readings import EXHAUSTED, JOB_COLUMNS
from dc_gym.simulator.faults import plan_faults
from dc_gym.simulator.ledger import Ledger
from dc_gym.simulator.lossless import deadlock_error
from dc_gym.simulator.model import Model
from dc_gym.simulator.plan import Plan, nanoseconds
from dc_gym.simulator.refusals import refuse_for_flow_engine, refuse_unmodelled
from dc_gym.simulator.rounds import PythonAgents, Rounds
from dc_gym.simulator.tracer import Tracer
from dc_gym.simulator.world import World

OUTGROWN = "the simulation outgrew its tables; use smaller buffers or fewer flows"
_COUNTERS = PORT_COUNTERS + HOST_COUNTERS


class Prepared:
    """What all episodes of one scenario share, and where their readings stand in a row."""

    def __init__(self, scenario: Scenario, is_fluid: bool = False) -> None:
        self.scenario = scenario
        refuse_unmodelled(scenario)
        plan, kinds = Plan(), (implementation(job.simulated_by) for job in scenario.jobs)
        self.models = [model(scenario, index, plan) for index, model in enumerate(kinds)]
        plan_faults(scenario, plan)
        self.control = scenario.open_control()
        self.blueprint = Blueprint(scenario, plan, self.control, is_fluid)
        self.columns: list[slice] = []
        topology, at = scenario.topology, 1
        for name in _COUNTERS:
            width = len(topology.ports if name in PORT_COUNTERS else topology.hosts)
            self.columns.append(slice(at, at + width))
            at += width
        self.job_columns = slice(at, at + JOB_COLUMNS * len(scenario.jobs))
        self.cap_columns = self.columns[_COUNTERS.index("host_cap_bps")]

    def __deepcopy__(self, memo: object) -> "Prepared":
        return self  # it never changes


# By the scenario's id, which stays taken while its entry lives.
_prepared: WeakValueDictionary[tuple[int, bool], Prepared] = WeakValueDictionary()


class SimBackend:
    abilities = SIMULATOR

    def __init__(self) -> None:
        self._board: JobBoard | None = None
        self.agents: PythonAgents | None = None

    def check(self, scenario: Scenario) -> None:
        refuse_unmodelled(scenario)
        with prefixing("congestion_control"):
            scenario.open_control()

    def reset(self, scenario: Scenario, seed: int) -> Counters:
        key = id(scenario), (is_fluid := self.abilities.is_fluid)
        self.prepared = _prepared[key] = _prepared.get(key) or Prepared(scenario, is_fluid)
        self.world = World(self.prepared.blueprint, seed)
        self.tracer = Tracer(self.prepared.blueprint, self.world)
        self._board = JobBoard(scenario)
        self.ledger = Ledger(self.prepared.models)
        self.agents, control = None, self.prepared.control
        if control.make_agent:
            self.world.set(takes_turns=True)
            self.agents = PythonAgents(self.rounds(1), control.make_agent, control.tier)
        return self._board.stamp(Counters.at_start(scenario))

    def advance(self, controls: Controls, seconds: float) -> Counters:
        while (counters := self.run(controls, seconds)) is None:
            assert self.agents
            self.agents.answer()
        return counters

    def run(self, controls: Controls, seconds: float) -> Counters | None:
        """As `advance`, but gives None if the core halts for `rounds`."""
        readings = np.zeros((1, self.prepared.job_columns.stop))
        classes = UNSET if controls.classes is None else controls.classes[None]
        paths = UNSET if controls.paths is None else controls.paths[None]
        if controls.paths is not None:
            self.tracer.forget_steered(controls.paths)
        caps_bps, duration = controls.caps_bps[None], nanoseconds(seconds)
        advance(self.world.addresses, caps_bps, classes, paths, duration, readings)
        if not readings.item(0) and self.world.get("is_halted"):
            return None
        self.settle(readings[0])
        return self.counters(readings[0])

    def run_on(self) -> Counters | None:
        """Uncapped, to the episode's end, unless the core halts first."""
        scenario = self.prepared.scenario
        self.world.set(runs_to_end=True)
        return self.run(Controls(scenario.topology.host_rates_bps), scenario.step_seconds)

    def use(self, control: Control, adopters: NDArray[np.bool_] | None = None) -> None:
        """After `reset`: in place of the scenario's congestion control, for all or some jobs."""
        scenario, world = self.prepared.scenario, self.world
        by_job = congestion.job_algorithms(scenario, control)
        if adopters is not None:
            kept = congestion.job_algorithms(scenario, self.prepared.control)
            by_job = np.where(adopters, by_job, kept)
        world.put("settings", congestion.tables_for(control)["settings"])
        world.set(gives_hints=control.tier == "hinted")
        congestion.assign(world.tables, by_job, world.get("socket_count"))

    def rounds(self, most_at_once: int) -> Rounds:
        return Rounds(self.world, len(self.prepared.blueprint.plan.sockets), most_at_once)

    def settle(self, row: Floats) -> None:
        """Complete a step's readings, once."""
        if self.ledger.has_work:
            self.ledger.settle(self.prepared.models, self.world, row[self.prepared.job_columns])

    def counters(self, row: Floats) -> Counters:
        """From the world's latest readings."""
        prepared, board = self.prepared, self._board
        assert board is not None
        if (now_seconds := row.item(0)) == EXHAUSTED:
            raise MachineError(OUTGROWN)
        of_jobs = row[prepared.job_columns].reshape(-1, JOB_COLUMNS)
        moved_on = (of_jobs[:, 0] != board.numbers[0]).nonzero()[0].tolist()
        for index in (changed := sorted(board.running.union(moved_on))):
            board.post(index, self._job_state(index, of_jobs[index]))
        routes = self.tracer.routes(changed)
        network = row[: prepared.job_columns.start].copy()  # a view would keep every job's too
        arrays: Any = dict(zip(_COUNTERS, map(network.__getitem__, prepared.columns), strict=True))
        jobs = tuple(board.states)
        return board.stamp(Counters(prepared.scenario, now_seconds, jobs, routes=routes, **arrays))

    def files(self) -> dict[str, bytes]:
        return {
            f"{self.prepared.scenario.jobs[index].folder_name(index)}/{name}": content
            for index in (self._board.ended if self._board else ())
            for name, content in self.prepared.models[index].outputs(self.world).items()
        }

    def close(self) -> None:
        """There is only memory, which goes with this object."""

    def _job_state(self, index: int, readings: Floats) -> JobState:
        status, seconds, progress, sent, delivered = readings.tolist()
        state = JobState(STATUSES[int(status)], seconds, progress, int(sent), int(delivered))
        if index in self.ledger.charged_seconds:
            state = state._replace(charged_seconds=self.ledger.charged_seconds[index])
        if status >= FINISHED:
            model = self.prepared.models[index]
            results = model.results(self.world)
            if status != FINISHED:
                results = {"events": []} | results
            error = self._error(model) if status == FAILED else None
            waited = self.world.timeout_seconds(index)
            state = state._replace(error=error, results=results, timeout_seconds=waited)
        return state

    def _error(self, model: Model[Any]) -> str | None:
        if self.world.get("is_deadlocked"):
            return deadlock_error(self.prepared.blueprint.network, self.world.tables["ingresses"])
        return model.error(self.world)


class FlowBackend(SimBackend):
    """The same plans, with shares of links in place of packets."""

    abilities = FLOW_ENGINE

    def check(self, scenario: Scenario) -> None:
        super().check(scenario)
        refuse_for_flow_engine(scenario)
