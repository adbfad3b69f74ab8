description: The shipped policies against the best rule of their tiers, on the streams of the suite cluster
tasks:
  - tasks/stream_dumbbell_50-v1
  - tasks/stream_dumbbell_90-v1
  - tasks/stream_dumbbell_130-v1
  - tasks/stream_leaf_spine_50-v1
  - tasks/stream_leaf_spine_90-v1
  - tasks/stream_leaf_spine_130-v1
agents:
  - ppo_host
  - ppo_hinted
  # The winners of `python -m benchmarks.tune --longer`.
  - name: least_sent
    agent: least_sent:first_threshold_steps=6.04,threshold_factor=2.25,received_weight=0.193,loss_share=0.0513,decrease=0.445,least_cap=0.149,growth=1.05
  - {name: pfabric, agent: "pfabric:first_threshold_steps=7.22,threshold_factor=2.77"}
seed: 5000
