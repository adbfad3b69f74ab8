"""Max-min fair caps among the hosts that have something to send."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dc_gym import Counters

Floats = NDArray[np.float64]


def max_min_rates(shares: Floats, port_rates: Floats, host_rates: Floats) -> Floats:
    """Raise all hosts' rates together, freezing each when its link or a port it crosses is full.

    `shares[host, port]` is the part of the host's traffic that crosses the port.
    """
    rates, rising = host_rates.copy(), shares.any(axis=1)
    while rising.any():
        load = shares[rising].sum(axis=0)
        room = port_rates - rates[~rising] @ shares[~rising]
        full_at = np.divide(room, load, out=np.full_like(room, np.inf), where=load > 0)
        limits = np.minimum(np.where(shares > 0, full_at, np.inf).min(axis=1), host_rates)
        frozen = rising & (limits <= limits[rising].min() * (1 + 1e-9))
        rates[frozen] = limits[frozen]
        rising &= ~frozen
    return rates


@dataclass
class FairShare:
    headroom: float = 0.05  # of a shared port; filled to the brim, its queue would never drain

    def reset(self, seed: int) -> None:
        self.previous: Counters | None = None

    def act(self, observation: Any, info: dict[str, Any]) -> NDArray[np.float32]:
        counters: Counters = info["counters"]
        topology, shares = counters.scenario.topology, counters.route_shares
        is_shared = np.count_nonzero(shares, axis=0) > 1
        links = topology.port_rates_bps * (1 - self.headroom * is_shared), topology.host_rates_bps
        # A host that waits for its peers is back within milliseconds, so recent sending counts.
        has_demand = counters.host_backlog_bytes > 0
        if self.previous is not None:
            has_demand |= counters.host_sent_bytes > self.previous.host_sent_bytes
        self.previous = counters
        among_demanding = max_min_rates(shares * has_demand[:, None], *links)
        # Idle hosts get what would be fair if all woke together, as in an incast they do.
        rates = np.where(has_demand, among_demanding, max_min_rates(shares, *links))
        caps: NDArray[np.float32] = (rates / topology.host_rates_bps).astype(np.float32)
        return caps


def make_agent(env: Any, headroom: str = str(FairShare.headroom)) -> FairShare:
    if not headroom.replace(".", "", 1).isdecimal() or float(headroom) >= 1:
        raise ValueError("the headroom must be a number from 0 to below 1, like fair_share:0.1")
    agent = FairShare(float(headroom))
    agent.reset(seed=0)
    return agent
