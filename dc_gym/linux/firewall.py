"""nftables rules that the kernel removes when the process that made them ends, however it does.

They go through the library, because such a table belongs to one netlink socket, and because
starting `nft` for each change would take much of a step.
"""

import ctypes
import socket

from dc_gym.errors import MachineError


class OutputChain:
    """Statements that apply to every IP packet that leaves an interface."""

    def __init__(self, interface: str, purpose: str) -> None:
        self._index = socket.if_nametoindex(interface)
        self._table = f"inet dc_gym_{purpose}_{self._index}"
        try:
            self._library = library = ctypes.CDLL("libnftables.so.1")
        except OSError:
            raise MachineError("nftables is not installed") from None
        library.nft_ctx_new.restype = ctypes.c_void_p
        library.nft_ctx_get_error_buffer.restype = ctypes.c_char_p
        self._context = ctypes.c_void_p(library.nft_ctx_new(0))
        library.nft_ctx_buffer_error(self._context)
        hook = "type filter hook postrouting priority mangle"
        try:
            self._run(f"add table {self._table} {{ flags owner; chain out {{ {hook}; }}; }}")
        except MachineError:
            self.close()
            raise

    def set(self, statements: list[str]) -> None:
        """Replace the earlier ones, with no moment between the two."""
        rules = (f"add rule {self._table} out oif {self._index} {text}" for text in statements)
        self._run("\n".join([f"flush chain {self._table} out", *rules]))

    def check(self, statements: list[str]) -> None:
        """Raise if the kernel would refuse them."""
        self._library.nft_ctx_set_dry_run(self._context, True)
        try:
            self.set(statements)
        finally:
            self._library.nft_ctx_set_dry_run(self._context, False)

    def close(self) -> None:
        if self._context:
            self._library.nft_ctx_free(self._context)
            self._context = ctypes.c_void_p()

    def _run(self, commands: str) -> None:
        if self._library.nft_run_cmd_from_buffer(self._context, f"{commands}\n".encode()):
            complaint = self._library.nft_ctx_get_error_buffer(self._context).decode()
            reason = complaint.partition("\n")[0].rpartition(": ")[2]
            raise MachineError(f"nftables refused a rule ({reason})")
