"""What a worker has sent, as the kernel counts it. A library would tell only once a round."""

import os
import stat
from collections.abc import Iterator, Mapping
from contextlib import suppress

from dc_gym.linux.sockets import TCP_HEADER_BYTES
from dc_gym.scenario.routes import TRACED_FROM_BYTES

Sent = tuple[int, int]  # data bytes and segments


class SocketTally:
    def __init__(self, pid: int) -> None:
        self._pid = pid
        self._seen_inodes: set[int] = set()  # its own and its neighbours'
        self._own: dict[int, Sent] = {}  # by inode, also once they are closed
        self._busy_inodes: set[int] = set()
        self.wire_bytes = 0

    def update(self, on_host: Mapping[int, Sent]) -> None:
        """From the TCP sockets of all processes on its host."""
        if not self._seen_inodes.issuperset(on_host):
            self._seen_inodes.update(on_host)
            self._own = dict.fromkeys(self._open_inodes(), (0, 0)) | self._own
        own = self._own
        for inode, sent in on_host.items():
            if (before := own.get(inode, sent)) != sent:
                self.wire_bytes += sent[0] - before[0] + (sent[1] - before[1]) * TCP_HEADER_BYTES
                own[inode] = sent

    def take_newly_busy(self) -> set[int]:
        """The inodes of the sockets that have begun to carry data since the last call."""
        quiet = self._own.keys() - self._busy_inodes
        inodes = {inode for inode in quiet if self._own[inode][0] >= TRACED_FROM_BYTES}
        self._busy_inodes |= inodes
        return inodes

    def _open_inodes(self) -> Iterator[int]:
        with suppress(OSError), os.scandir(f"/proc/{self._pid}/fd") as entries:  # it may be dying
            for entry in entries:
                with suppress(OSError):  # closed meanwhile
                    if stat.S_ISSOCK((status := entry.stat()).st_mode):
                        yield status.st_ino
