"""Made-up clusters: a stream of jobs, from idle to overloaded, at 10 Mbit/s to 100 Gbit/s."""

import math
from typing import Any

import numpy as np

MAX_HOSTS = 48

_FAST_CHANCE, _DELAY_CHANCE = 0.25, 0.15
_FAST_GBPS = 1, 10, 25, 40, 100
_HISTOGRAM_BYTES_PER_FEATURE = 16 * 255


def random_cluster(seed: int) -> dict[str, Any]:
    """The network and the mix are fixed. Each episode draws its own jobs from them."""
    return _Maker(np.random.default_rng([seed, 2])).scenario()


def largest_clusters() -> list[dict[str, Any]]:
    """No random cluster has more hosts or ports than this, which also needs the simulator."""
    topology = {"kind": "fat_tree", "k": 4, "hosts_per_edge": MAX_HOSTS // 8}
    stream = {"count": 30, "load": 1, "alone": {"median": "1s"}, "mix": [{"kind": "transfer"}]}
    return [{"hardware": "datacenter", "topology": topology, "stream": stream}]


class _Maker:
    def __init__(self, rng: np.random.Generator) -> None:
        self.rng, self.is_fast = rng, rng.random() < _FAST_CHANCE
        if self.is_fast:  # every packet is simulated, so a faster link gets a shorter step
            self.rate_bps = 1e9 * rng.choice(_FAST_GBPS)
            self.step_seconds = round(8 * self.between(3e5, 2.5e6) / self.rate_bps, 6)
        else:
            self.rate_bps, self.step_seconds = 1e6 * round(self.between(10, 150)), 0.02
        self.step_bytes = self.rate_bps / 8 * self.step_seconds
        self.shape, self.host_count, self.core_share = self.network()

    def scenario(self) -> dict[str, Any]:
        median_steps = self.between(2, 16) if self.is_fast else self.between(6, 50)
        stream = {
            "count": self.whole(4, 30),
            "load": round(self.rng.uniform(0.05, 1.6), 2),
            "alone": {
                "median": self.time(median_steps),
                "sigma": round(self.rng.uniform(0.4, 1.5), 2),
                "max": self.time(median_steps * self.between(6, 20)),
            },
            "mix": self.mix(),
        }
        scenario = self.fast_settings() if self.is_fast else self.slow_settings()
        scenario["topology"] |= self.shape | {"rate": f"{self.rate_bps:.0f}bit"}
        if self.rng.random() < (0.4 if self.is_fast else 0.1):
            scenario["jobs"] = [self.background()]
        # A rare stream needs over 20,000 steps, but so many fast flows would pass their limit.
        limit = self.time(20_000 if self.is_fast and "jobs" in scenario else 200_000)
        return scenario | {"step": self.time(1), "time_limit": limit, "stream": stream}

    def network(self) -> tuple[dict[str, Any], int, float]:
        """Its shape, its hosts, and the share of their rates that its core is sure to carry."""
        shape: dict[str, Any]
        kinds = "star", "dumbbell", "leaf_spine", "fat_tree"
        kind = self.rng.choice(kinds, p=[0.1, 0.35, 0.4, 0.15])
        if kind == "leaf_spine":
            leaves = self.whole(2, 6)
            per_leaf = self.whole(4, MAX_HOSTS // leaves)
            shape = {"leaves": leaves, "spines": self.whole(1, 4), "hosts_per_leaf": per_leaf}
            count, per_uplink = leaves * per_leaf, per_leaf / shape["spines"]
        elif kind == "fat_tree":
            per_edge = self.whole(2, MAX_HOSTS // 8)
            shape, count, per_uplink = {"k": 4, "hosts_per_edge": per_edge}, 8 * per_edge, per_edge
        else:
            count = self.whole(8, MAX_HOSTS)
            shape, per_uplink = {"hosts": count}, count / 3 if kind == "dumbbell" else 0.5
        factor = self.rng.choice([1, 2, 4, 4] if self.is_fast else [0.5, 1, 1, 1, 1, 2, 4])
        shape |= {"kind": str(kind), "core_rate": f"{self.rate_bps * factor:.0f}bit"}
        return shape, count, min(float(factor / per_uplink), 1)

    def slow_settings(self) -> dict[str, Any]:
        links = {"buffer": f"{self.between(16, 200):.0f}kB"}
        if self.rng.random() < 0.15:
            links["buffer_counts"] = "packets"
        if self.rng.random() < _DELAY_CHANCE:
            links["delay"] = f"{self.between(20, 500):.0f}us"
        name = "reno" if self.rng.random() < 0.1 else "cubic"
        return {"topology": links, "congestion_control": name}

    def fast_settings(self) -> dict[str, Any]:
        buffer_kb, is_dctcp = self.between(150, 4000), self.rng.random() < 0.4
        links = {"buffer": f"{buffer_kb:.0f}kB", "delay": f"{self.between(1, 5):.0f}us"}
        if is_dctcp:
            links["ecn_threshold"] = f"{min(buffer_kb / 4, 200):.0f}kB"
        return {
            "hardware": "datacenter",
            "topology": links,
            "congestion_control": "dctcp" if is_dctcp else "cubic",
            "rto_min": f"{max(1e3 * self.step_seconds * self.between(4, 20), 1):.0f}ms",
        }

    def mix(self) -> list[dict[str, Any]]:
        # At a datacenter's rates a boosting job would do little but compute.
        kinds = [self.transfer, self.collective, self.incast]
        kinds += [] if self.is_fast else [self.lightgbm, self.lightgbm, self.xgboost]
        shares = self.rng.dirichlet(np.ones(len(kinds))) + 0.01
        return [
            kind() | {"share": round(float(s), 3)} for kind, s in zip(kinds, shares, strict=True)
        ]

    def transfer(self) -> dict[str, Any]:
        return {"kind": "transfer"}

    def collective(self) -> dict[str, Any]:
        return {
            "kind": "collective",
            "op": str(self.rng.choice(["allreduce", "allreduce", "allgather", "all_to_all"])),
            "hosts": self.ranks(),
            "size": self.size(self.between(0.5, 5)),
            "compute": self.time(self.between(0.3, 12)),
        }

    def incast(self) -> dict[str, Any]:
        return {
            "kind": "incast",
            "senders": self.whole(3, min(self.host_count - 1, 20)),
            "connections": int(self.rng.choice([1, 1, 1, 1, 1, 2, 8, 32])),
            "size": self.size(self.between(0.7, 8)),
        }

    def lightgbm(self) -> dict[str, Any]:
        leaves = int(self.rng.choice([7, 7, 15]))
        return {"kind": "lightgbm", "params": {"num_leaves": leaves}} | self.boosting(leaves - 1)

    def xgboost(self) -> dict[str, Any]:
        return {"kind": "xgboost", "params": {"max_depth": 3}} | self.boosting(12)

    def boosting(self, histograms: int) -> dict[str, Any]:
        round_bytes = self.step_bytes * self.between(2, 12)
        features = max(round(round_bytes / (histograms * _HISTOGRAM_BYTES_PER_FEATURE)), 4)
        return {"hosts": self.ranks(), "data": {"rows": 1000, "features": features}}

    def background(self) -> dict[str, Any]:
        if self.is_fast:
            load = self.between(0.1, 0.5) * self.core_share
        else:  # one such flow lasts as long as a job, so there are few
            load = self.between(0.1, 0.6) / self.host_count
        return {"kind": "flows", "sizes": "websearch", "load": round(load, 4), "background": True}

    def ranks(self) -> int:
        return int(self.rng.choice([2, 3, 4, 4, 4, 6, 8]))

    def time(self, steps: float) -> str:
        return f"{1e6 * steps * self.step_seconds:.0f}us"

    def size(self, link_steps: float) -> str:
        return f"{link_steps * self.step_bytes:.0f}B"

    def between(self, low: float, high: float) -> float:
        """Evenly on a log scale."""
        return math.exp(self.rng.uniform(math.log(low), math.log(high)))

    def whole(self, low: int, high: int) -> int:
        return int(self.rng.integers(low, high, endpoint=True))
