"""Runs a Ray cluster of two nodes. A first line on stdin kills the second node; EOF ends all.

`ray start` will not join a cluster while it is kept to loopback, so this uses Ray's own test aid.
"""

import sys

from ray.cluster_utils import Cluster

size = {"num_cpus": 1, "object_store_memory": 200_000_000}
head = size | {"include_dashboard": False}
cluster = Cluster(initialize_head=True, head_node_args=head)
try:
    second = cluster.add_node(**size)
    print(cluster.address, flush=True)
    if sys.stdin.readline():
        cluster.remove_node(second, allow_graceful=False)
        sys.stdin.read()
finally:
    cluster.shutdown()
