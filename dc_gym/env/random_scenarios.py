"""Made-up scenarios, so that a policy meets many networks and job mixes."""

import math
from typing import Any

import numpy as np

MAX_HOSTS = 32

_SPLITS, _HISTOGRAM_BYTES_PER_FEATURE = 14, 16 * 255
_MAX_JOBS = 5
_KIND_CHANCES = 0.38, 0.12, 0.33, 0.17
_DRIVER_CHANCE = 0.08
_OWN_HOSTS_CHANCE = 0.75  # that a job takes idle hosts, as far as there are any


def random_scenario(seed: int) -> dict[str, Any]:
    """One to five jobs, each of which would take about 0.3 to 3 s with the network to itself."""
    return _Maker(np.random.default_rng(seed)).scenario()


def largest_scenarios() -> list[dict[str, Any]]:
    """No random scenario has more hosts than the first, or more ports than the second."""
    jobs = [{"kind": "transfer", "src": "h0", "dst": "h1", "size": "1MB"}] * _MAX_JOBS
    shapes = {"kind": "dumbbell", "hosts": MAX_HOSTS}, {"kind": "fat_tree", "k": 4}
    return [{"topology": shape, "jobs": jobs} for shape in shapes]


class _Maker:
    def __init__(self, rng: np.random.Generator) -> None:
        self.rng = rng
        self.rate_bps = 1e6 * round(self.between(10, 100))
        self.topology, count = self.network()
        self.hosts = [f"h{index}" for index in range(count)]
        self.busy: set[str] = set()

    def scenario(self) -> dict[str, Any]:
        kinds = self.lightgbm, self.xgboost, self.transfer, self.incast
        if len(self.hosts) >= 8 and self.rng.random() < _DRIVER_CHANCE:
            jobs = self.rendezvous_under_incast()
        else:
            picks = self.rng.choice(len(kinds), self.whole(1, _MAX_JOBS), p=_KIND_CHANCES)
            latest_start_ms = self.rng.choice([0, 1000])
            jobs = [kinds[k]() | {"start": f"{self.whole(0, latest_start_ms)}ms"} for k in picks]
        return {
            "topology": self.topology,
            "congestion_control": "reno" if self.rng.random() < 0.1 else "cubic",
            "time_limit": "40s",
            "jobs": jobs,
        }

    def network(self) -> tuple[dict[str, Any], int]:
        shape: dict[str, Any]
        kind = self.rng.choice(
            ["star", "dumbbell", "leaf_spine", "fat_tree"], p=[0.3, 0.35, 0.2, 0.15]
        )
        if kind == "leaf_spine":
            leaves, per_leaf = self.whole(2, 4), self.whole(2, 6)
            shape = {"leaves": leaves, "spines": self.whole(1, 3), "hosts_per_leaf": per_leaf}
            count = leaves * per_leaf
        elif kind == "fat_tree":
            shape, count = {"k": 4}, 16
        else:
            count = round(self.between(4, MAX_HOSTS))
            shape = {"hosts": count}
        links = {
            "rate": f"{self.rate_bps:.0f}bit",
            "core_rate": f"{self.rate_bps * self.rng.choice([0.5, 1, 1, 1, 2]):.0f}bit",
            "buffer": f"{self.between(14, 256):.0f}kB",
        }
        return {"kind": str(kind), **shape, **links}, count

    def lightgbm(self) -> dict[str, Any]:
        hosts = self.take(self.rng.choice([2, 3, 4, 4, 4, 5, 6, 8]))
        return {"kind": "lightgbm", "hosts": hosts, "params": {"num_leaves": 15}} | self.training(1)

    def xgboost(self) -> dict[str, Any]:
        job = {"kind": "xgboost", "hosts": self.take(self.whole(2, 6)), "params": {"max_depth": 4}}
        return job | self.training(2)

    def training(self, relative_bytes: float) -> dict[str, Any]:
        features = round(self.between(8, 80))
        round_bytes = relative_bytes * _SPLITS * _HISTOGRAM_BYTES_PER_FEATURE * features
        rounds = min(max(round(self.job_bytes() / round_bytes), 2), 20)
        return {"rounds": rounds, "data": {"rows": self.whole(500, 2000), "features": features}}

    def transfer(self) -> dict[str, Any]:
        src, dst = self.take(2)
        return {"kind": "transfer", "src": src, "dst": dst, "size": f"{self.job_bytes():.0f}B"}

    def incast(self) -> dict[str, Any]:
        receiver, *senders = self.take(self.whole(3, len(self.hosts)))
        size_bytes = self.between(64e3, 1e6)
        rounds = max(round(self.job_bytes() / size_bytes), 1)
        queries = {"size": f"{size_bytes:.0f}B", "rounds": rounds}
        return {"kind": "incast", "receiver": receiver, "senders": senders} | queries

    def rendezvous_under_incast(self) -> list[dict[str, Any]]:
        self.topology["buffer_counts"] = "packets"
        training = self.lightgbm() | {"start": f"{self.whole(100, 800)}ms"}
        incast = self.incast() | {"connections": round(self.between(4, 48)), "rounds": 1}
        incast["size"] = f"{self.rate_bps / 8 * self.between(1.5, 4):.0f}B"
        return [training | {"driver": {"host": incast["receiver"]}}, incast]

    def take(self, count: int) -> list[str]:
        hosts = [self.hosts[index] for index in self.rng.permutation(len(self.hosts))]
        if self.rng.random() < _OWN_HOSTS_CHANCE:
            hosts.sort(key=self.busy.__contains__)
        self.busy.update(hosts[:count])
        return hosts[:count]

    def job_bytes(self) -> float:
        return self.rate_bps / 8 * self.between(0.3, 3)

    def between(self, low: float, high: float) -> float:
        """Evenly on a log scale."""
        return math.exp(self.rng.uniform(math.log(low), math.log(high)))

    def whole(self, low: int, high: int) -> int:
        return int(self.rng.integers(low, high, endpoint=True))
