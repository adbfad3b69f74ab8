"""MLTCP (Rajasekaran et al., HotNets 2024) by its effect: links are shared by weights that grow as
a job gets through its iteration. So the job that is ahead finishes first, and jobs slide apart.

The paper scales each flow's window growth. Here, on every full link, caps hold all but the
heaviest job to their weighted shares. Unlike the classes of the agent `mltcp`, that starves none.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

TIER = "cluster"


@dataclass
class MltcpShares:
    env: Any
    intercept: float = 1.5  # the weight as an iteration begins
    slope: float = 1.75
    full: float = 0.98  # of a link's rate, in the last step

    def reset(self, seed: int) -> None:
        self._before: Any = None

    def act(self, observation: Any, info: dict[str, Any]) -> NDArray[np.float64]:
        now, scenario = info["counters"], info["counters"].scenario
        before, self._before = self._before or now, now
        sends = (now.host_sent_bytes > before.host_sent_bytes) & (now.host_backlog_bytes > 0)
        port_bps = 8 * (now.port_sent_bytes - before.port_sent_bytes) / scenario.step_seconds
        is_full, caps = port_bps > self.full * scenario.topology.port_rates_bps, np.ones(len(sends))
        jobs = [job for job in now.active_jobs if sends[scenario.job_host_indices[job]].any()]
        if len(jobs) < 2:
            return caps
        rounds = [now.jobs[job].progress * (scenario.jobs[job].total_rounds or 1) for job in jobs]
        weights = self.intercept + self.slope * (np.array(rounds)[:, None] % 1)
        ports, cards = np.split(
            scenario.traffic.on(now.routes).link_use[jobs], [-len(caps)], axis=1
        )
        use = ports / cards.max(axis=1, keepdims=True)  # of each port, with its cards at full rate
        yields = (use > 0) & is_full & (weights < (weights * (use > 0)).max(axis=0))
        shares = np.where(yields, weights / np.maximum((weights * use).sum(axis=0), 1e-9), 1)
        for job, share in zip(jobs, shares.min(axis=1), strict=True):
            caps[scenario.job_host_indices[job]] = min(share, 1)
        return caps


make_agent = MltcpShares
