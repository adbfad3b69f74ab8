"""Writing a host's priority class into the packets that it sends.

A real host sets the DSCP, with a firewall rule. Linux allows such a rule only to the machine's
own root, and a socket option would miss every connection that is opened later. So an emulated host
carries its class in the top two bits of the time to live, which one write changes for all sockets.

Bare ACKs and SYNs stay in the first class. A demoted host would otherwise hold up whoever sends to
it, and a SYN that is dropped from a starved queue costs a second.
"""

import os

from dc_gym.errors import MachineError
from dc_gym.linux.firewall import OutputChain

CLASS_DSCPS = (0, 10, 8, 1)  # unmarked, AF11, CS1 and LE
# Each stays within its quarter of the range for 63 routers. The first is Linux's default.
_TTLS = (b"64", b"127", b"191", b"255")
TTL_MATCHES = tuple(f"u8 {quarter << 6:#x} 0xc0 at 8" for quarter in range(len(_TTLS)))  # for u32
# Neither u32 nor nftables can test for an empty payload. So a bare packet is a short one that has
# no PSH, which the end of every write has, and no FIN or RST, which must not overtake the data.
_BARE_BELOW_BYTES, _PSH_RST_FIN = 128, 0x0D
BARE_MATCH = (
    f"ip protocol 6 0xff match ip ihl 5 0xf match u16 0 {0x10000 - _BARE_BELOW_BYTES:#x} at 2 "
    f"match u8 0 {_PSH_RST_FIN:#x} at 33"
)
_PASS_BARE = f"meta length < {_BARE_BELOW_BYTES} tcp flags & {_PSH_RST_FIN:#x} == 0 accept"


class TtlMarker:
    """Marks the packets of the namespace in which this is made. It starts in class 0."""

    def __init__(self) -> None:
        self._sysctl = os.open("/proc/sys/net/ipv4/ip_default_ttl", os.O_WRONLY)
        self._class: int | None = None  # a process that was killed may have left any
        self.set_class(0)

    def set_class(self, priority_class: int) -> None:
        if priority_class != self._class:
            os.pwrite(self._sysctl, _TTLS[priority_class], 0)
            self._class = priority_class

    def close(self) -> None:
        self.set_class(0)
        os.close(self._sysctl)


class DscpMarker:
    """Marks what leaves a real host's interface. The marks end with this process at the latest."""

    def __init__(self, interface: str) -> None:
        self._chain, self._class = OutputChain(interface, "mark"), 0
        try:
            self._chain.check(_marking(CLASS_DSCPS[-1]))
        except MachineError:
            self.close()
            raise

    def set_class(self, priority_class: int) -> None:
        if priority_class != self._class:
            self._chain.set(_marking(CLASS_DSCPS[priority_class]))
            self._class = priority_class

    def close(self) -> None:
        self._chain.close()


def _marking(dscp: int) -> list[str]:
    return [_PASS_BARE, f"ip dscp set {dscp}", f"ip6 dscp set {dscp}"] if dscp else []
