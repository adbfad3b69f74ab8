"""What a worker has sent, as the kernel counts it. A library would tell only once a round."""

import os
import stat
from collections.abc import Iterator, Mapping
from contextlib import suppress


class SocketTally:
    def __init__(self, pid: int) -> None:
        self._pid = pid
        self._seen_inodes: set[int] = set()  # its own and its neighbours'
        self._bytes_by_inode: dict[int, int] = {}  # its own, also once they are closed

    @property
    def wire_bytes(self) -> int:
        return sum(self._bytes_by_inode.values())

    def update(self, host_bytes_by_inode: Mapping[int, int]) -> None:
        """From the TCP sockets of all processes on its host."""
        if not host_bytes_by_inode.keys() <= self._seen_inodes:
            self._seen_inodes.update(host_bytes_by_inode)
            self._bytes_by_inode = dict.fromkeys(self._open_inodes(), 0) | self._bytes_by_inode
        for inode in self._bytes_by_inode.keys() & host_bytes_by_inode.keys():
            self._bytes_by_inode[inode] = host_bytes_by_inode[inode]

    def _open_inodes(self) -> Iterator[int]:
        with suppress(OSError), os.scandir(f"/proc/{self._pid}/fd") as entries:  # it may be dying
            for entry in entries:
                with suppress(OSError):  # closed meanwhile
                    if stat.S_ISSOCK((status := entry.stat()).st_mode):
                        yield status.st_ino
