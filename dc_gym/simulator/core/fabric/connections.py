"""What a host and a job count of their connections, whatever the transport."""

from dc_gym.simulator.core.functions import compiled, inlined
from dc_gym.simulator.core.records import Sim, Socket, host_at, job_at


@compiled
def count_in(sim: Sim, socket: Socket) -> None:
    """Among those that are open under a policy."""
    host_at(sim.hosts, socket.host).open_connections += not socket.is_counted
    socket.is_counted = True


@compiled
def count_out(sim: Sim, socket: Socket) -> None:
    host_at(sim.hosts, socket.host).open_connections -= socket.is_counted
    socket.is_counted = False


@inlined
def report_open(sim: Sim, socket: Socket, has_data_out: bool, last_acked_at: int) -> None:
    host = host_at(sim.hosts, socket.host)
    host.connections += 1
    host.in_flight_bytes += socket.sent_bytes - socket.acked_bytes
    if has_data_out or last_acked_at > sim.step_start:
        least = socket.min_rtt / 1e9
        host.min_rtt_seconds = min(host.min_rtt_seconds or least, least)
        host.rtt_seconds += socket.srtt / 1e9
        host.busy_connections += 1


@compiled
def count_timeout(sim: Sim, socket: Socket) -> None:
    """It has cost its job the time since any of the job's hosts last sent a packet."""
    host_at(sim.hosts, socket.host).timeouts += 1
    job = job_at(sim.jobs, socket.job)
    silence = max(sim.now - max(job.last_sent_at, job.start), 0)
    job.timeout_ns, job.last_sent_at = job.timeout_ns + silence, sim.now
