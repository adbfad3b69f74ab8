"""One of our congestion controls in the running kernel. It goes when its process does."""

import json
import mmap
import os
import secrets
import socket
import weakref
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dc_gym.errors import InputError, MachineError
from dc_gym.host.congestion import ROCE_ONLY, Control
from dc_gym.host.fixed_point import MOST_SETTINGS, fixed
from dc_gym.host.rounds import JOB_FIELDS, job_fields, packet_ns, time_left
from dc_gym.host.view import JobHint
from dc_gym.linux import libbpf

HOOKS = {"learned": "windows.bpf.c", "swift": "windows.bpf.c", "mltcp": "reno.bpf.c"}
# As bpf/signals.h lays them out.
_MOST_HOSTS = 1024
_HOST = [("address", ">u4"), ("packet_ns", "u4"), ("connections", "i4"), ("job", "i4", 3)]
SHARED = np.dtype(
    [("settings", "i4", MOST_SETTINGS), ("hosts", _HOST, _MOST_HOSTS), ("host_delay_ns", "u4")]
)
_BLANK_NAME = b"dc_gym_########"
_LOADER_TIMEOUT_SECONDS = 120


class Shape(NamedTuple):
    """All that the program's code depends on. The rest is data in its map."""

    algorithm: str
    hidden_1: int = 0
    hidden_2: int = 0

    @classmethod
    def of(cls, control: Control) -> "Shape":
        widths = control.settings[:2].tolist() if control.algorithm == "learned" else ()
        return cls(control.algorithm, *widths)

    @property
    def definitions(self) -> tuple[str, ...]:
        widths = f"HIDDEN_1={self.hidden_1}", f"HIDDEN_2={self.hidden_2}"
        return f'ALGORITHM="{self.algorithm}.h"', *widths


def loader_address(uid: int) -> Path:
    return Path(f"/run/dc-gym/loader-{uid}")


def require_loadable(control: Control) -> None:
    """Raises unless this process can load it, or have it loaded."""
    if control.make_agent:
        fix = "use the sim back end, or train a policy and give its .npz"
        raise InputError(f"the kernel cannot run a Python agent for connections; {fix}")
    if control.algorithm in ROCE_ONLY:
        raise InputError(f"{control.algorithm} is for RoCE, not for the kernel's TCP; use another")
    if os.geteuid() == 0:
        libbpf.require_tools()
    else:
        _reach_loader().close()


def load(shape: Shape) -> tuple[str, list[int]]:
    """Its name, and the descriptors of its link and its map."""
    name = f"dc_gym_{secrets.token_hex(4)}"
    code = libbpf.compiled(libbpf.SOURCES / HOOKS[shape.algorithm], *shape.definitions)
    with libbpf.loaded(code.replace(_BLANK_NAME, name.encode()), "dc_gym") as program:
        return name, [program.register("dc_gym"), program.memory_fd()]


def mapped(memory_fd: int, layout: np.dtype[np.void]) -> np.void:
    """A program's global variables. This takes the descriptor."""
    try:
        return np.frombuffer(mmap.mmap(memory_fd, layout.itemsize), layout)[0]  # type: ignore[no-any-return]
    finally:
        os.close(memory_fd)


class KernelControl:
    """A route or a socket chooses it by `name`. Open connections keep it after `close`."""

    def __init__(self, control: Control, host_delay_ns: int = 0) -> None:
        self.control, shape = control, Shape.of(control)
        self.name, (link_fd, memory_fd) = load(shape) if os.geteuid() == 0 else _borrow(shape)
        self._unregister = weakref.finalize(self, os.close, link_fd)
        shared = mapped(memory_fd, SHARED)
        shared["settings"][: len(control.settings)] = control.settings
        shared["host_delay_ns"], self._hosts = host_delay_ns, shared["hosts"]

    def set_hosts(
        self, addresses: Sequence[str], rates_bps: Iterable[float], frame_bytes: int
    ) -> None:
        """A single host may have the address 0.0.0.0, which stands for all of its own."""
        hosts = self._hosts[: len(addresses)]
        hosts["address"] = [int.from_bytes(socket.inet_aton(address)) for address in addresses]
        hosts["packet_ns"] = [packet_ns(frame_bytes, rate_bps) for rate_bps in rates_bps]

    def tell(self, jobs_by_host: Sequence[Sequence[JobHint]]) -> None:
        """Each host's connections learn of its job that has least left."""
        fields = np.zeros((len(jobs_by_host), len(JOB_FIELDS)))
        for host, jobs in enumerate(jobs_by_host):
            if jobs:
                packet_seconds = self._hosts["packet_ns"][host] / 1e9
                job = min(jobs, key=lambda job: time_left(*job))
                age = job.age_seconds / packet_seconds
                fields[host] = job_fields(job.progress, job.total_rounds, age)
        self._hosts["job"][: len(fields)] = fixed(fields)

    def close(self) -> None:
        self._unregister()
        self._hosts = self._hosts.copy()  # which lets go of the map


def _reach_loader() -> socket.socket:
    loader = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    loader.settimeout(_LOADER_TIMEOUT_SECONDS)
    if loader.connect_ex(str(loader_address(os.geteuid()))):
        loader.close()
        raise MachineError(
            "loading a congestion control into the kernel needs root; leave "
            "`sudo $(which dc-gym) loader` running in another terminal, or use the sim back end"
        )
    return loader


def _borrow(shape: Shape) -> tuple[str, list[int]]:
    with _reach_loader() as loader:
        try:
            loader.send(json.dumps(shape).encode())
            reply, fds, _, _ = socket.recv_fds(loader, 4096, 2)
        except OSError as error:
            reply, fds = str(error).encode(), []
    for fd in fds:
        os.set_inheritable(fd, False)
    if not fds:
        raise MachineError(f"dc-gym loader: {reply.decode() or 'it has ended; start it again'}")
    return reply.decode(), fds
