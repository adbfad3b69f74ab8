"""One episode's tables in memory: what the compiled core runs on, and models read results from."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from dc_gym.backend import Floats
from dc_gym.simulator.blueprint import Blueprint
from dc_gym.simulator.core import records
from dc_gym.simulator.core.loop import read_meter
from dc_gym.simulator.core.memory import NONE
from dc_gym.simulator.core.ops import JIFFY_NS
from dc_gym.simulator.tables import Table, address_of, with_room

# The core counts their rows in use.
_COUNTED = (
    *("packets", "timers", "strays", "lane_events", "segments", "sockets", "log"),
    *("appointments", "crossings"),
)


class World:
    """`addresses` holds its own, which is valid for as long as this lives."""

    def __init__(self, blueprint: Blueprint, seed: int) -> None:
        hops, starts = blueprint.routes(seed)
        first_rows = blueprint.tables | {"route_hops": np.array(hops, np.int32).view(records.HOP)}
        most_hops = len(hops) + blueprint.pooled_hops
        rows = blueprint.rows | {"route_hops": most_hops, "samples": most_hops}
        self._lay_out(blueprint.sim, first_rows, rows)
        sockets = self.tables["sockets"][: len(starts)]
        sockets["route"], sockets["link"] = starts, first_rows["route_hops"]["port"][starts]
        sim = self._sim[0]
        random_state, phase, route_seed = (
            np.random.SeedSequence(seed).generate_state(3, np.uint64) >> 1
        )
        sim["random_state"], sim["jiffy_phase"] = random_state, phase % JIFFY_NS
        sim["route_seed"], sim["first_pooled_hop"] = route_seed, len(hops)

    def _lay_out(self, sim: Table, first_rows: dict[str, Table], rows: dict[str, int]) -> None:
        self._sim = with_room(sim, 1)
        self.tables: dict[str, Table] = {}
        for name, table in first_rows.items():
            self.put(name, table, rows.get(name, 0))
        self.addresses = np.array([address_of(self._sim)], np.int64)

    def put(self, name: str, first_rows: Table, rows: int = 0) -> None:
        """Make a copy one of its tables."""
        self.tables[name] = with_room(first_rows, max(rows, len(first_rows)))
        self._sim[name] = address_of(self.tables[name])

    def get(self, field: str) -> int:
        """Of `records.SIM`."""
        return int(self._sim[field][0])

    def set(self, **fields: float) -> None:
        for name, value in fields.items():
            self._sim[name] = value

    def __getstate__(self) -> Any:
        """Only the rows in use. A copy lies at other addresses, which it has to be told."""
        # As bytes: NumPy would copy only the named fields, and a transport's lie beyond those.
        used = {name: (self._used(name).tobytes(), t.dtype) for name, t in self.tables.items()}
        return self._sim, used, {name: len(table) for name, table in self.tables.items()}

    def __setstate__(self, state: Any) -> None:
        sim, used, rows = state
        self._lay_out(sim, {name: np.frombuffer(*table) for name, table in used.items()}, rows)
        self.tables["lanes"]["ring"] += self._sim["lane_events"] - sim["lane_events"]

    def _used(self, name: str) -> Table:
        if name not in _COUNTED:
            return self.tables[name]
        count = self._sim[f"{name.removesuffix('s')}_count"][0]
        return self.tables[name][: max(count, 1)]  # an empty heap has a first row too

    @property
    def packet_hops(self) -> int:
        return int(self.tables["ports"]["sent_packets"].sum())

    def meter(self) -> tuple[int, int, int]:
        """What a METER step would read now."""
        return read_meter(self.addresses[0])

    def timeout_seconds(self, job: int) -> float:
        return float(self.tables["jobs"]["timeout_ns"][job]) / 1e9

    def signal_seconds(self, signal: int) -> list[float]:
        """When a logged signal was raised."""
        log = self.tables["log"][: self._sim["log_count"][0]]
        return list((log["at"][log["signal"] == signal] / 1e9).tolist())

    def flow_states(self, numbers: range) -> tuple[Floats, NDArray[np.int64]]:
        """When each flow's last byte arrived, or NaN if it has not; and its bytes that have."""
        flows, sockets = self.tables["flows"][numbers.start : numbers.stop], self._used("sockets")
        delivered_bytes = np.where(flows["end"] == NONE, 0, flows["size_bytes"])
        is_ours = (numbers.start <= sockets["flow"]) & (sockets["flow"] < numbers.stop)
        sinks = sockets[is_ours & (sockets["wanted_bytes"] > 0)]
        delivered_bytes[sinks["flow"] - numbers.start] = sinks["received_bytes"]
        return self.flow_end_seconds(slice(numbers.start, numbers.stop)), delivered_bytes

    def flow_end_seconds(self, numbers: NDArray[np.int64] | slice) -> Floats:
        ends = self.tables["flows"]["end"][numbers]
        return np.where(ends == NONE, np.nan, ends / 1e9)
