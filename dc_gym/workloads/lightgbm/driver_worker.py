"""The driver's side of a rendezvous like SynapseML's: collect the tasks, answer them, close."""

import signal
import socket
from typing import Any

from dc_gym.emulator.workers.control import Control

FINISHED = "finished"  # in barrier mode, partition 0 sends this in place of a count


def main(control: Control, settings: dict[str, Any]) -> None:
    listener = socket.create_server(("", settings["port"]), backlog=settings["backlog"])
    if settings["on_timeout"] != "go_on":
        listener.settimeout(settings["timeout_seconds"])  # for each accept, not for the whole
    control.wait_at_gate()
    control.note("listening", f"listens on port {settings['port']} for {settings['tasks']} tasks")
    tasks: dict[int, tuple[socket.socket, str]] = {}
    try:
        _collect(control, listener, tasks, settings)
    except TimeoutError as error:
        ending, reason = "gave_up", f"accept {error} after {settings['timeout_seconds']:g} s"
    else:
        ending = "closed"
        reason = f"partition 0 said `{FINISHED}`" if settings["barrier"] else "all tasks are in"
        machines = ",".join(machine for _, (_, machine) in sorted(tasks.items()))
        for connection, _ in tasks.values():
            connection.sendall(f"{machines}\n".encode())
    missing = sorted(set(range(settings["tasks"])) - set(tasks))
    count = f"{len(tasks)} of {settings['tasks']} registered"
    if ending == "gave_up" and settings["on_timeout"] == "hang":
        text = f"stopped accepting, but left its port open: {reason}, {count}"
        control.send("note", note={"kind": ending, "text": text, "missing": missing})  # unlogged
        signal.pause()
    listener.close()
    control.note(ending, f"closed its port: {reason}, {count}", missing=missing)
    control.send("done")


def _collect(
    control: Control,
    listener: socket.socket,
    tasks: dict[int, tuple[socket.socket, str]],
    settings: dict[str, Any],
) -> None:
    awaits_finished = settings["barrier"]
    while awaits_finished or len(tasks) < settings["tasks"]:
        connection, _ = listener.accept()
        try:
            with connection.makefile() as lines:
                line = lines.readline().strip()  # with no deadline, as in SynapseML
        except ConnectionError:
            continue
        if line == FINISHED:
            if settings["trusts_finished"]:
                return
            awaits_finished = False
        elif line:
            _status, address, port, partition, _executor = line.split(":")
            tasks[int(partition)] = connection, f"{address}:{port}"
            print(f"registered {line}")
