description: A congestion control from what one connection knows, by evolution strategies
algorithm: ES
view: per_connection
tier: host
scenarios:  # and how often each is drawn
  random_cluster: 16
  random: 10
  random_bottleneck: 14
  tasks/stream_dumbbell_50-v1: 6
  tasks/stream_dumbbell_90-v1: 11
  tasks/stream_dumbbell_130-v1: 11
  tasks/stream_leaf_spine_50-v1: 6
  tasks/stream_leaf_spine_90-v1: 11
  tasks/stream_leaf_spine_130-v1: 11
  tasks/allreduce-v1: 7
  tasks/periodic-v1: 5
  tasks/lone-v1: 1
stop: {episodes: 20000}
evaluation:
  every: 34
  episodes: 16
  scenarios:
    - tasks/stream_dumbbell_90-v1
    - tasks/stream_leaf_spine_90-v1
    - tasks/allreduce-v1
    - tasks/periodic-v1
config:
  plain_neighbours: 0.03
  sharing_weight: 2
  most_bytes: 200MB
