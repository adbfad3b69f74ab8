"""A scenario's tables as every episode finds them."""

from itertools import chain

import numpy as np
from numpy.typing import NDArray

from dc_gym.host.actions import SPRAYED
from dc_gym.host.congestion import Control
from dc_gym.scenario.scenario import Scenario
from dc_gym.simulator import congestion, fluid, lossless
from dc_gym.simulator.core import records
from dc_gym.simulator.core.agenda import INBOX
from dc_gym.simulator.core.events import KIND_BITS, PROCESS_TIMER
from dc_gym.simulator.core.fabric.classes import LOWER_CLASSES
from dc_gym.simulator.core.memory import NEVER, NONE
from dc_gym.simulator.core.ops import JIFFY_NS, Op
from dc_gym.simulator.core.transports.hooks import TRANSPORTS
from dc_gym.simulator.hardware import HARDWARE, tcp_timers_ns
from dc_gym.simulator.lanes import assign_lanes
from dc_gym.simulator.network import Network
from dc_gym.simulator.plan import STEP_FIELDS, Plan, SocketPlan, nanoseconds
from dc_gym.simulator.tables import Table, filled, new_table

_SPARE_PACKETS, _MAX_PACKETS = 65_536, 16_000_000
_SPARE_TIMERS_EACH, _MAX_TIMERS = 128, 32_000_000
_MAX_SEGMENTS = 64_000_000
_MOST_CACHED_PORTS = 1024


class Blueprint:
    """All that does not depend on the seed. `rows` says how far a table may grow."""

    def __init__(
        self, scenario: Scenario, plan: Plan, control: Control, is_fluid: bool = False
    ) -> None:
        self._carrier = "fluid" if is_fluid else scenario.transport  # of a plan's reliable streams
        self.scenario, self.plan, self._hardware = scenario, plan, HARDWARE[scenario.hardware]
        self.network = Network(scenario.topology)
        self._fixed_routes: tuple[list[int], list[int]] | None = None
        processes, steps = self._programs()
        logged, flows = plan.signal_log_sizes, self._flows()
        # Every process starts at time 0, in the order of the plan.
        processes["wake_at"] = processes["wake_queued_at"] = starts = np.arange(len(processes))
        subjects = starts << KIND_BITS | PROCESS_TIMER
        self.tables = {
            "hosts": self.network.hosts(scenario.frame_bytes),
            "ports": (ports := self.network.ports(self._hardware)),
            "processes": processes,
            "signals": new_table(records.SIGNAL, len(logged), first_waiter=NONE, logged=logged),
            "steps": steps,
            **self._jobs(),
            "timers": new_table(records.EVENT, len(starts), at=starts, subject=subjects),
            "free_rings": new_table(records.WORD, 32, value=NONE),
            "flows": flows,
            "class_queues": new_table(records.CLASS_QUEUE, LOWER_CLASSES * len(ports)),
            **(self.network.maps(ports) if len(flows) or scenario.roce else {}),
            **congestion.tables_for(control),
        }
        self.tables["lanes"] = assign_lanes(ports, scenario.frame_bytes, scenario.mss_bytes)
        self.tables["strays"] = new_table(records.EVENT, 1, at=NEVER)
        growing = {
            "packets": records.PACKET,
            "segments": records.SEGMENT,
            "log": records.LOG_ENTRY,
            "impairments": records.IMPAIRMENT,
            "lane_events": records.EVENT,
        }
        self.tables |= {name: new_table(dtype, 0) for name, dtype in growing.items()}
        self.rows = self._most_rows(ports, len(flows))
        self.sim = self._sim()
        if is_fluid:
            self.tables |= fluid.tables_for(scenario, control, self.network, ports)
            filled(self.sim, **fluid.sim_fields(scenario))
        elif roce := scenario.roce:
            lossless.add_tables(roce, scenario, self.network, self.tables)
            filled(self.sim, **lossless.sim_fields(roce, scenario, self.rows["appointments"]))
        self.tables["sockets"] = self._sockets()
        by_job = congestion.job_algorithms(scenario, control)
        congestion.assign(self.tables, by_job, len(self.tables["sockets"]))
        self.sim["gives_hints"] = control.tier == "hinted"
        self.pooled_hops = 2 * len(flows) * int(self.sim["longest_route"][0])

    def routes(self, seed: int) -> tuple[list[int], list[int]]:
        """All sockets' routes end to end, and where each begins. ECMP is hashed from the seed."""
        if self._fixed_routes is not None:
            return self._fixed_routes
        sockets, by_flow = self.plan.sockets, self.scenario.fabric.ecmp != "pair"
        hops: list[int] = []
        starts = []
        for index, socket in enumerate(sockets):
            source, target = socket.host, sockets[socket.peer].host
            starts.append(len(hops))
            key = f"{seed} {source} {target} {index if by_flow else ''}"
            hops += *self.network.route(source, target, key), NONE
        if not self.scenario.topology.has_cycles:
            self._fixed_routes = hops, starts
        return hops, starts

    def senders(self) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
        """The connections that send full segments, as `Rounds` numbers them, and the sums of
        their messages. Those of a job with a congestion control of its own are left out."""
        sockets, flows, steps = (self.tables[name] for name in ("sockets", "flows", "steps"))
        sends = steps[(steps["operation"] == Op.SEND) & (steps["b"] >= self.scenario.mss_bytes)]
        sizes_bytes = np.bincount(sends["a"], sends["b"], len(self.plan.sockets))
        sizes_bytes = sizes_bytes * [socket.transport == "tcp" for socket in self.plan.sockets]
        sizes_bytes = np.concatenate((sizes_bytes, flows["size_bytes"]), dtype=float)
        jobs = np.concatenate((sockets["job"][:-1], flows["job"]))
        is_free = np.array([job.congestion_control is None for job in self.scenario.jobs])
        is_free = is_free[jobs]
        if self.scenario.roce:  # which has no congestion control inside a server
            servers, own = self.scenario.topology.host_servers, sockets[:-1]
            sources = np.concatenate((own["host"], flows["source"]))
            targets = np.concatenate((own["host"][own["peer"]], flows["target"]))
            is_free &= servers[sources] != servers[targets]
        connections = (sizes_bytes * is_free).nonzero()[0]
        return connections, sizes_bytes[connections]

    def _sim(self) -> Table:
        scenario, hardware, tables = self.scenario, self._hardware, self.tables
        return new_table(
            records.SIM,
            1,
            time_limit=nanoseconds(scenario.time_limit_seconds),
            routes_by_flow=scenario.fabric.ecmp != "pair",
            usual_path=SPRAYED if scenario.fabric.ecmp == "spray" else 0,
            has_meters=Op.METER in tables["steps"]["operation"],
            honours_classes=scenario.fabric.honours_classes,
            **tcp_timers_ns(nanoseconds(scenario.rto_min_seconds), hardware),
            mss_bytes=scenario.mss_bytes,
            frame_bytes=scenario.frame_bytes,
            window_segments=scenario.window_segments,
            has_timer_wheel=hardware.has_timer_wheel,
            stores_and_forwards=hardware.stores_and_forwards,
            host_latency=hardware.host_latency_ns,
            host_jitter=hardware.host_jitter_ns,
            wake_latency=hardware.wake_latency_ns,
            send_gap=hardware.send_gap_ns,
            completion_latency=hardware.completion_latency_ns,
            most_queued_packets=hardware.most_queued_bytes // scenario.mss_bytes,
            most_burst_bytes=hardware.most_burst_bytes,
            host_count=len(scenario.topology.hosts),
            port_count=len(tables["ports"]),
            first_switch_port=self.network.first_switch_port,
            switch_count=len(scenario.topology.switches),
            job_count=len(scenario.jobs),
            timer_count=len(tables["timers"]),
            timer_capacity=self.rows["timers"] - 1,
            log_capacity=self.rows["log"],
            packet_capacity=self.rows["packets"] - 1,
            segment_capacity=self.rows["segments"],
            blank_socket=len(self.plan.sockets),
            socket_count=len(self.plan.sockets) + 1,
            longest_route=scenario.topology.most_hops + 3 if len(tables["flows"]) else 0,
            free_packet=NONE,
            free_socket=NONE,
            lane_count=max(*(tables["ports"][name].max() for name in records.LANE_FIELDS), INBOX)
            + 1,
            lane_event_capacity=self.rows["lane_events"],
            looks_ahead=len(tables["ports"]) > _MOST_CACHED_PORTS,
        )

    def _most_rows(self, ports: Table, flow_count: int) -> dict[str, int]:
        scenario, plan = self.scenario, self.plan
        sockets = len(plan.sockets) + 1 + 2 * flow_count
        segments = sockets * max(scenario.window_segments, 16)
        wire_bytes = ports["link_bps"] @ ports["delay"] / 8e9
        network_packets = int(scenario.topology.port_buffers_bytes.sum() + wire_bytes) // 64
        # Each jiffy, a socket can leave one outdated entry that stays until its timeout.
        timers_each = _SPARE_TIMERS_EACH + nanoseconds(scenario.rto_min_seconds) // JIFFY_NS
        timers = timers_each * (sockets + len(plan.processes) + len(ports))
        packets = min(2 * segments + network_packets + _SPARE_PACKETS, _MAX_PACKETS)
        packets *= self._carrier != "fluid"
        is_tcp = self._carrier == "tcp"
        return {
            "sockets": sockets,
            "segments": min(4 * segments, _MAX_SEGMENTS) * is_tcp,  # with the rings they outgrew
            "packets": packets + 1,
            "strays": packets + 1,
            "lane_events": 2 * packets * is_tcp,
            "appointments": packets,
            "crossings": fluid.MOST_CROSSINGS,
            "found_sockets": sockets,
            "timers": min(timers, _MAX_TIMERS),
            "log": sum(plan.signal_log_sizes),
            "impairments": 2 * len(scenario.faults),
        }

    def _jobs(self) -> dict[str, Table]:
        jobs, plan = self.scenario.jobs, self.plan
        bounds = np.searchsorted([socket.job for socket in plan.sockets], np.arange(len(jobs) + 1))
        hosts = zip(jobs, self.scenario.job_host_indices, strict=True)
        members = [own if job.reports_progress else [] for job, own in hosts]
        member_bounds = np.cumsum([0, *map(len, members)])
        table = new_table(
            records.JOB,
            len(jobs),
            start=[nanoseconds(job.start_seconds) for job in jobs],
            first_socket=bounds[:-1],
            end_socket=bounds[1:],
            progress_signal=[plan.progress[index][0] for index in range(len(jobs))],
            progress_total=[min(plan.progress[index][1], NEVER) for index in range(len(jobs))],
            in_background=[job.in_background for job in jobs],
            first_member=member_bounds[:-1],
            end_member=member_bounds[1:],
            total_rounds=[job.total_rounds or 0 for job in jobs],
        )
        in_order = np.fromiter(chain.from_iterable(members), np.int64)
        return {"jobs": table, "members": in_order.view(records.WORD)}

    def _flows(self) -> Table:
        tables = (
            new_table(
                records.FLOW,
                len(flows.sizes_bytes),
                start=(flows.start_seconds * 1e9).round(),
                size_bytes=flows.sizes_bytes,
                end=NONE,
                source=flows.sources,
                target=flows.targets,
                signal=flows.signal,
                job=job,
            )
            for job, flows in self.plan.flows
        )
        return np.concatenate([new_table(records.FLOW, 0), *tables], dtype=records.FLOW)

    def _sockets(self) -> Table:
        """The plan's, and then the blank one that flows copy."""
        hosts, host_index = self.scenario.topology.hosts, self.scenario.topology.host_index
        sockets = [*self.plan.sockets, SocketPlan(0, hosts[0], 0, 0, 0, False, "tcp")]
        numbers = {name: number for number, name in enumerate(TRANSPORTS)}
        numbers["tcp"] = numbers[self._carrier]
        transports = [numbers[socket.transport] for socket in sockets]
        blanks = [each.blank_socket(self.sim[0]).view(np.uint8) for each in TRANSPORTS.values()]
        return filled(
            np.array(blanks)[transports].view(records.SOCKET).ravel(),
            transport=transports,
            job=[socket.job for socket in sockets],
            host=[host_index[socket.host] for socket in sockets],
            peer=[socket.peer for socket in sockets],
            flow=NONE,
            waiter=NONE,
            send_buffer_bytes=[socket.send_buffer_bytes for socket in sockets],
            receive_window_bytes=[socket.receive_window_bytes or NEVER for socket in sockets],
            reads_at_once=[not socket.receive_window_bytes for socket in sockets],
            counts_delivery=[socket.counts_delivery for socket in sockets],
        )

    def _programs(self) -> tuple[Table, Table]:
        processes = self.plan.processes
        lengths = np.array([process.here + 1 for process in processes])
        firsts = lengths.cumsum() - lengths
        last_step = [Op.EXIT, 0, 0, 0, 0]
        words = chain.from_iterable(process.words + last_step for process in processes)
        rows = np.fromiter(words, np.int64).reshape(-1, len(STEP_FIELDS))
        offsets = np.repeat(firsts, lengths)
        rows[:, 1] += offsets * np.isin(rows[:, 0], (Op.LOOP, Op.JUMP))
        rows[:, 4] += offsets
        columns = dict(zip(STEP_FIELDS, rows.T, strict=True))
        jobs = [process.job for process in processes]
        return (
            new_table(records.PROCESS, len(processes), job=jobs, step=firsts, next_waiter=NEVER),
            new_table(records.STEP, len(rows), **columns),
        )
