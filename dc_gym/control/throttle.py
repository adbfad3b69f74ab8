"""The cap and the class of a real host, which last no longer than the daemon does."""

from collections.abc import Callable
from contextlib import ExitStack, closing

from dc_gym.control.interface import HANDLE, HANDLE_TEXT, index_of, release
from dc_gym.errors import MachineError
from dc_gym.linux import qdiscs
from dc_gym.linux.firewall import OutputChain
from dc_gym.linux.marking import DscpMarker, TtlMarker
from dc_gym.linux.netlink import OneQueue
from dc_gym.linux.tools import run_here


class Throttle:
    """`undo` is given all that takes it off again. The caller holds the interface's lock.

    A firewall rule leads packets into the shaper's class, and all others pass it by. The kernel
    drops that rule with this process, so the cap ends even if nobody is left to remove the shaper.
    """

    def __init__(
        self,
        interface: str,
        link_bps: float,
        mark: str | None,
        undo: ExitStack,
        warn: Callable[[str], None],
    ) -> None:
        index, self._cap_bps = index_of(interface), link_bps
        self._marker: DscpMarker | TtlMarker | None = None
        undo.callback(release, index, resets_ttl=False)
        try:
            lead_in = undo.enter_context(closing(OutputChain(interface, "cap")))
        except MachineError as error:
            lead_in = None
            warn(f"{error}, so a cap would outlast killing both this daemon and its guard")
        if mark == "ttl":
            self._marker = undo.enter_context(closing(TtlMarker()))
        elif mark != "none":
            try:
                self._marker = undo.enter_context(closing(DscpMarker(interface)))
            except MachineError as error:
                problem = f"{error}; setting the DSCP needs nftables and the machine's own root"
                if mark:
                    raise MachineError(f"--mark dscp: {problem}") from None
                warn(f"{problem}, so packets stay unmarked and only the cap applies")
        release(index, resets_ttl=False)  # a killed daemon's shaper
        shaper = qdiscs.shaper(
            interface, handle=HANDLE_TEXT, holds_all=not lead_in, rate_bps=link_bps
        )
        run_here("tc", shaper)
        self._queue = OneQueue(interface, HANDLE)
        self._queue.set_rate(0, link_bps)
        if lead_in:
            lead_in.set([f"meta priority set {HANDLE >> 16:04x}:1"])

    @property
    def is_marking(self) -> bool:
        return self._marker is not None

    def set(self, cap_bps: float, priority_class: int) -> None:
        if cap_bps != self._cap_bps:
            self._queue.set_rate(0, cap_bps)
            self._cap_bps = cap_bps
        if self._marker:
            self._marker.set_class(priority_class)

    def is_in_place(self) -> bool:
        return self._queue.has_shaper()
