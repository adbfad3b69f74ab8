"""A task's side of the rendezvous: five tries to get the machine list, and only the last error."""

import socket
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from dc_gym.emulator.workers.control import Control
from dc_gym.linux.sockets import tcp_info
from dc_gym.workloads.lightgbm.driver_worker import FINISHED

_WAITS_BETWEEN_TRIES_SECONDS = (0, 0.1, 0.2, 0.5)


def cpu_wait_seconds() -> float:
    """For how long this thread has been ready to run, but had no core."""
    with suppress(FileNotFoundError):  # a kernel without CONFIG_SCHED_INFO
        return int(Path("/proc/thread-self/schedstat").read_text().split()[1]) / 1e9
    return 0.0


def ask_driver(control: Control, rank: int, machine: str, driver: dict[str, Any]) -> list[str]:
    """Register as `machine`, an `address:port`, and learn who else trains."""
    for wait_seconds in _WAITS_BETWEEN_TRIES_SECONDS:
        try:
            return _try_once(control, rank, machine, driver)
        except (OSError, EOFError) as error:
            print(f"rendezvous failed, will retry: {error!r}")
            time.sleep(wait_seconds)
    return _try_once(control, rank, machine, driver)


def _try_once(control: Control, rank: int, machine: str, driver: dict[str, Any]) -> list[str]:
    with _dial(control, driver) as connection, connection.makefile() as lines:
        connection.sendall(f"enabledTask:{machine}:{rank}:{rank}\n".encode())
        if driver["barrier"] and not driver.get("barrier_passed"):
            control.send("barrier")
            driver["barrier_passed"] = control.receive()
            if rank == 0:
                with _dial(control, driver) as second:
                    second.sendall(f"{FINISHED}\n".encode())
        if not (machines := lines.readline().strip()):
            raise EOFError("the driver closed the connection without a machine list")
        return machines.split(",")


def _dial(control: Control, driver: dict[str, Any]) -> socket.socket:
    connection = socket.socket()
    control.note("dialling", "dials the driver")
    dialled_at, waited_seconds = time.monotonic(), cpu_wait_seconds() - driver["cpu_wait_at_gate"]
    note_dial = partial(_note_dial, control, connection, dialled_at, waited_seconds)
    try:
        connection.connect((driver["address"], driver["port"]))
    except OSError as error:
        note_dial(f"could not connect ({error.strerror})")
        connection.close()
        raise
    note_dial("connected to the driver")
    return connection


def _note_dial(
    control: Control, connection: socket.socket, dialled_at: float, waited_seconds: float, text: str
) -> None:
    took_seconds, resent = time.monotonic() - dialled_at, tcp_info(connection).retransmits
    if took_seconds >= 0.1 or resent:
        text += f" {took_seconds:.2f} s after dialling"
    text += f", SYN retransmits: {resent}" if resent else ""
    control.note("dial", text, cpu_wait_seconds=waited_seconds)
