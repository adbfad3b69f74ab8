"""Made-up traffic on one switch, from 10 Mbit/s to 100 Gbit/s: short flows, and wide incasts."""

import math
from typing import Any

import numpy as np

MAX_HOSTS = 17

_FRAME_BYTES = 1514


def random_bottleneck(seed: int) -> dict[str, Any]:
    """Web-search flows, or up to 1,024 connections into one port, or 128 on slow links."""
    rng = np.random.default_rng([seed, 4])

    def between(low: float, high: float) -> int:
        return round(low * math.pow(high / low, rng.random()))

    if rng.random() < 0.6:
        rate_mbps, connections = rng.choice([10_000, 25_000, 100_000]), between(1, 1024)
        links = {"buffer": f"{between(300, 4000)}kB", "delay": f"{between(1, 10)}us"}
        links |= {"ecn_threshold": "100kB"} if rng.random() < 0.5 else {}
    else:
        rate_mbps, connections = between(10, 1000), between(1, 128)
        links = {"buffer": f"{between(16, 500)}kB"}
        links |= {"delay": f"{between(20, 1000)}us"} if rng.random() < 0.3 else {}
    senders = min(connections, MAX_HOSTS - 1)
    size_bytes = _FRAME_BYTES * max(between(10, 200) * connections, between(200, 5000))
    size_bytes = min(size_bytes, 50_000_000)
    queries = {"size": f"{size_bytes}B", "rounds": min(max(10_000_000 // size_bytes, 1), 10)}
    sources = {"senders": senders, "connections": connections // senders}
    job: dict[str, Any] = {"kind": "incast", "receiver": "h0"} | sources | queries
    if rate_mbps > 1000 and rng.random() < 0.4:
        job = {"kind": "flows", "sizes": "websearch", "count": 50, "hosts": ["h0", "h1", "h2"]}
        job["load"] = between(40, 90) / 100
    elif rate_mbps > 1000 and rng.random() < 0.6:
        connections = 2 + round(1022 * rng.random() ** 2)  # sharing is hardest among many
        total_bytes = min(max(300 * _FRAME_BYTES * connections, 20_000_000), 140_000_000)
        job = {"kind": "matrix", "pattern": "hotspot", "connections": connections}
        job["total_size"] = f"{total_bytes}B"
    step_us = round(8 * 200_000 / rate_mbps)
    return {
        "topology": {"kind": "star", "hosts": MAX_HOSTS, "rate": f"{rate_mbps}Mbit"} | links,
        "step": f"{step_us}us",
        "time_limit": f"{max(5000 * step_us, 30_000_000 if rate_mbps <= 1000 else 0)}us",
        "jobs": [job],
    }


def largest_bottlenecks() -> list[dict[str, Any]]:
    """All have these hosts and ports. Like many of them, it needs the simulator."""
    job = {"kind": "transfer", "src": "h0", "dst": "h1", "size": "1MB"}
    topology = {"kind": "star", "hosts": MAX_HOSTS}
    return [{"hardware": "datacenter", "topology": topology, "jobs": [job]}]
