"""The process in the sandbox that owns the network and answers the owner's calls."""

import gc
import itertools
import resource
import socket
import time
from typing import Any, NoReturn

import numpy as np

from dc_gym.emulator import bare, channel
from dc_gym.emulator.episode import Episode
from dc_gym.emulator.launcher import Launcher
from dc_gym.emulator.loop import Loop
from dc_gym.emulator.meters import Meters
from dc_gym.emulator.network import Network
from dc_gym.emulator.processes import end_strays
from dc_gym.emulator.run import ROTATING_PORTS, Stage
from dc_gym.emulator.tracer import Tracer
from dc_gym.errors import InputError, MachineError
from dc_gym.linux.namespaces import adopt_orphans
from dc_gym.linux.shaping import Shaper
from dc_gym.scenario.scenario import Scenario

_IDLE_WAKE_SECONDS = 3600
_STRAY_TIMEOUT_SECONDS = 10
_SETTLE_SECONDS = 0.5


def serve(channel_fd: int) -> NoReturn:
    bare.complete_package()
    Server(socket.socket(fileno=channel_fd)).serve()


class Server:
    """Its public methods are the calls that `Sandbox.call` can make."""

    def __init__(self, owner: socket.socket) -> None:
        owner.set_inheritable(False)
        adopt_orphans()
        most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # crashing workers leave no files
        self._owner = owner
        self._loop = Loop()
        self._launcher = Launcher(self._loop)
        self._ports = itertools.cycle(ROTATING_PORTS)
        self._episode: Episode | None = None

    def serve(self) -> NoReturn:
        """Workers and timers are attended to between calls too."""
        requests = []
        self._loop.watch(
            self._owner.fileno(), lambda: requests.append(channel.receive(self._owner))
        )
        while True:
            while not requests:
                self._loop.run_once(time.monotonic() + _IDLE_WAKE_SECONDS)
            method, arguments = requests.pop()
            try:
                reply = getattr(self, method)(*arguments)
            except (InputError, MachineError) as error:
                reply = error
            channel.send(self._owner, reply)

    def ping(self) -> None:
        """Answers once the sandbox is up."""

    def build(self, scenario: Scenario) -> None:
        topology = scenario.topology
        self._network = Network(topology)
        self._shaper = Shaper(self._network.namespaces, self._network.interface, topology)
        self._meters = Meters(self._network, self._shaper.queues, topology)
        self._tracer = Tracer(self._network, topology)
        gc.freeze()  # a full collection of all we have imported would make a step late

    def reset(self, scenario: Scenario, seed: int, congestion_control: str) -> None:
        if self._episode is not None:
            self._end_episode()
            self._settle()
        self._network.configure(scenario, seed, congestion_control)
        self._shaper.configure(scenario.topology)
        self._stage = Stage(
            scenario, seed, self._loop, self._network, self._shaper, self._launcher, self._ports
        )
        self._episode = Episode(self._stage)
        self._meters.zero()

    def advance(self, caps_bps: bytes, classes: bytes | None, seconds: float) -> tuple[Any, ...]:
        episode = self._episode
        assert episode is not None
        self._set_classes(classes if self._stage.scenario.fabric.honours_classes else None)
        self._shaper.set_caps(np.frombuffer(caps_bps))
        episode.run_step(seconds)
        now_seconds = self._stage.seconds()
        measured = self._meters.read().tobytes()
        states = episode.job_states(self._meters.sockets)
        jobs = {index: tuple(state) for index, state in states.items()}
        runs = [episode.runs[index] for index in jobs]
        routes = list(self._tracer.new_routes(runs, self._meters.sockets))
        if not episode.roster.left():
            self._end_episode()
        cpu = episode.cpu.busy_seconds, episode.cpu.saturated_seconds, episode.cpu.stolen_seconds
        return tuple(channel.Reading(now_seconds, jobs, measured, routes, episode.late_steps, *cpu))

    def files(self) -> dict[str, bytes]:
        runs = self._episode.roster.prepared if self._episode else []
        return {path: content for run in runs for path, content in run.files().items()}

    def _set_classes(self, classes: bytes | None) -> None:
        """Ports have classes only in episodes that use them. The first step, before the gate
        opens, is when that becomes known."""
        shaper = self._shaper
        if classes is not None:
            if not shaper.has_classes:
                shaper.add_classes()
            shaper.set_classes(np.frombuffer(classes))
        elif shaper.has_classes and self._stage.origin is None:
            shaper.remove_classes()
            self._meters.zero()
        elif shaper.has_classes:
            shaper.set_classes(np.zeros(len(self._stage.scenario.topology.hosts)))

    def _end_episode(self) -> None:
        assert self._episode is not None
        self._episode.end()
        end_strays(self._network.shell_pids | self._launcher.pids, _STRAY_TIMEOUT_SECONDS)

    def _settle(self) -> None:
        """Let the last episode's packets meet closed ports, so that they miss the next one."""
        self._shaper.flush()
        longest_delay = max(link.delay_seconds for link in self._stage.scenario.topology.links)
        deadline, previous = time.monotonic() + _SETTLE_SECONDS, None
        while time.monotonic() < deadline:
            counters = self._meters.ports()
            if counters == previous and not self._meters.queued_bytes():
                return
            previous = counters
            time.sleep(0.002 + 2 * longest_delay)
