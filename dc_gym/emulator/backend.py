"""The Mininet back end, as the environment sees it: calls into a sandbox."""

import sys
from importlib.util import find_spec
from typing import Any

import numpy as np

from dc_gym.backend import EMULATOR, Controls, Counters, JobState
from dc_gym.emulator.channel import Reading, measured_parts
from dc_gym.emulator.pinning import pinned_routes
from dc_gym.emulator.sandbox import Sandbox
from dc_gym.errors import InputError, MachineError, prefixing
from dc_gym.host.congestion import KERNELS_OWN, open_control
from dc_gym.job_board import JobBoard, job_hints
from dc_gym.linux.congestion import KernelControl, require_loadable
from dc_gym.scenario.model import locating
from dc_gym.scenario.routes import Routes
from dc_gym.scenario.scenario import Scenario

_BUILD_TIMEOUT_SECONDS = 60
_BUILD_TIMEOUT_SECONDS_PER_LINK = 0.2
_RESET_TIMEOUT_SECONDS = 300  # longer than the sandbox's own waits, whose errors say more
_REPLY_TIMEOUT_SECONDS = 30


class MininetBackend:
    abilities = EMULATOR

    def __init__(self) -> None:
        self._sandbox: Sandbox | None = None
        self._kernel: KernelControl | None = None
        self._loaded = ""  # as the scenario named it

    def __getstate__(self) -> dict[str, Any]:
        if self._sandbox is not None:
            problem = "an emulated env runs real processes, so it cannot be copied or pickled"
            raise InputError(f'{problem}; use backend="sim", or close() it first')
        return vars(self)

    def check(self, scenario: Scenario) -> None:
        if scenario.roce:
            raise InputError("transport: roce can only be simulated; use the sim back end")
        if scenario.topology.inner_ports:
            raise InputError("topology: inner links can only be simulated; use the sim back end")
        if scenario.hardware != "emulator":
            raise InputError(
                "hardware: datacenter can only be simulated, and is the default from 10Gbit up; "
                "use the sim back end, or set hardware: emulator"
            )
        for key, is_set in {
            "mtu": scenario.mtu_bytes not in (None, 1500),
            "window_limit": scenario.window_limit_bytes is not None,
        }.items():
            if is_set:
                problem = f"{scenario.to_dict()[key]} can only be simulated"
                raise InputError(f"{key}: {problem}; use the sim back end, or remove it")
        for index, job in enumerate(scenario.jobs):
            if job.emulated_by is None:
                problem = f"{job.kind} has no real run; use the sim back end, or set emulated_by"
                raise InputError(f"jobs[{index}].kind: {problem}")
            with locating(f"jobs[{index}]."):
                job.check_emulated()
        pinned_routes(scenario)
        if scenario.congestion_control not in KERNELS_OWN:
            with prefixing("congestion_control"):
                require_loadable(open_control(scenario.congestion_control))

    def reset(self, scenario: Scenario, seed: int) -> Counters:
        self._scenario, self._routes = scenario, Routes()
        self._parts = measured_parts(scenario.topology)
        if self._sandbox is None or not self._sandbox.running:
            self.close()
            self._load_control(scenario)  # first, since it may well be refused
            if sys.platform == "linux" and find_spec("mininet") is None:
                raise MachineError("Mininet is not installed; reinstall dc-gym with pip")
            self._sandbox = Sandbox()
            seconds = _BUILD_TIMEOUT_SECONDS
            seconds += round(_BUILD_TIMEOUT_SECONDS_PER_LINK * len(scenario.topology.links))
            self._sandbox.call("build", scenario, waiting_for="Mininet's build", seconds=seconds)
        self._sandbox.call(
            "reset",
            scenario,
            seed,
            self._load_control(scenario),
            waiting_for="the workers to start",
            seconds=_RESET_TIMEOUT_SECONDS,
        )
        self._board = JobBoard(scenario)
        return self._board.stamp(Counters.at_start(scenario))

    def advance(self, controls: Controls, seconds: float) -> Counters:
        caps_bps = controls.caps_bps
        classes = None if controls.classes is None else np.array(controls.classes, dtype=float)
        assert self._sandbox is not None
        reply = self._sandbox.call(
            "advance",
            caps_bps.tobytes(),
            None if classes is None else classes.tobytes(),
            seconds,
            waiting_for="a step to end",
            seconds=seconds + _REPLY_TIMEOUT_SECONDS,
        )
        reading = Reading._make(reply)
        if reading.new_routes:
            self._routes = self._routes.plus(reading.new_routes)
        measured = np.frombuffer(reading.measured)
        arrays: dict[str, Any] = {name: measured[part] for name, part in self._parts.items()}
        for index, state in reading.jobs.items():
            self._board.post(index, JobState._make(state))
        counters = Counters(
            self._scenario,
            reading.seconds,
            tuple(self._board.states),
            port_pause_seconds=np.zeros(len(self._scenario.topology.ports)),
            host_cap_bps=caps_bps,
            host_class=np.zeros(len(caps_bps)) if classes is None else classes,
            late_steps=reading.late_steps,
            cpu_busy_seconds=reading.cpu_busy_seconds,
            cpu_saturated_seconds=reading.cpu_saturated_seconds,
            cpu_stolen_seconds=reading.cpu_stolen_seconds,
            routes=self._routes,
            **arrays,
        )
        self._board.stamp(counters)
        if self._kernel and self._kernel.control.tier == "hinted":
            self._kernel.tell(job_hints(counters))
        return counters

    def files(self) -> dict[str, bytes]:
        if self._sandbox is None:
            return {}
        return dict(self._sandbox.call("files", waiting_for="logs", seconds=_REPLY_TIMEOUT_SECONDS))

    def close(self) -> None:
        if self._sandbox is not None:
            self._sandbox.close()
            self._sandbox = None
        self._unload_control()

    def _load_control(self, scenario: Scenario) -> str:
        """Returns the name by which the kernel knows it."""
        if (name := scenario.congestion_control) in KERNELS_OWN:
            self._unload_control()
            return name
        if self._kernel is None or self._loaded != name:
            self._unload_control()
            self._kernel, self._loaded = KernelControl(open_control(name)), name
        topology = scenario.topology
        self._kernel.set_hosts(topology.addresses, topology.host_rates_bps, scenario.frame_bytes)
        self._kernel.tell([()] * len(topology.hosts))
        return self._kernel.name

    def _unload_control(self) -> None:
        if self._kernel is not None:
            self._kernel.close()
            self._kernel = None
