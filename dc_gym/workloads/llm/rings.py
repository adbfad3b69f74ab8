"""Who sends how much to whom in one collective, laid out as NCCL does."""

from collections.abc import Sequence

from dc_gym.scenario.job import Amounts
from dc_gym.scenario.topology import Topology
from dc_gym.workloads.collective.settings import Operation, ring_steps


def shares_sent(operation: Operation, hosts: Sequence[str], topology: Topology) -> Amounts:
    """Of the whole tensor.

    There is a ring for each card that every server has in the group, and each takes an equal part.
    A ring visits all of a server's GPUs over the inner links, and goes on to the next by its rail.
    """
    count = len(hosts)
    if operation == "all_to_all":
        pairs = ((a, hosts[(i + n) % count]) for i, a in enumerate(hosts) for n in range(1, count))
        return dict.fromkeys(pairs, 1 / count)
    servers, each = topology.by_server(hosts), ring_steps(operation, count) / count
    rings = min(map(len, servers)) if len(servers) > 1 else 0
    shares = {}
    for number, gpus in enumerate(servers):
        for position, gpu in enumerate(gpus):
            leaving = each / rings if position < rings else 0
            if leaving:
                shares[gpu, servers[(number + 1) % len(servers)][position]] = leaving
            if each > leaving:
                shares[gpu, gpus[(position + 1) % len(gpus)]] = each - leaving
    return shares
