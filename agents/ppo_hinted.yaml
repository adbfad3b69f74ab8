description: Caps and classes from one host's view and its jobs' progress. It made agent ppo_hinted
algorithm: CreditPPO
tier: hinted
action: cap_priority
scenarios:  # and how often each is drawn
  random_cluster: 9
  random: 1
  tasks/stream_dumbbell_50-v1: 1
  tasks/stream_dumbbell_90-v1: 1
  tasks/stream_dumbbell_130-v1: 1
  tasks/stream_leaf_spine_50-v1: 1
  tasks/stream_leaf_spine_90-v1: 1
  tasks/stream_leaf_spine_130-v1: 1
  tasks/periodic-v1: 0.3
  failures/incast_refused: 1
stop: {steps: 1500000}
evaluation:
  every: 20
  episodes: 4
  scenarios:
    - tasks/stream_dumbbell_50-v1
    - tasks/stream_dumbbell_90-v1
    - tasks/stream_dumbbell_130-v1
    - tasks/stream_leaf_spine_50-v1
    - tasks/stream_leaf_spine_90-v1
    - tasks/stream_leaf_spine_130-v1
config:
  num_env_runners: 2  # so that a seed gives the same policy with any number of cores
  lr: [[0, 0.003], [400000, 0.002], [1500000, 0.0002]]  # by steps
  credit: {teacher_steps: 400000}
