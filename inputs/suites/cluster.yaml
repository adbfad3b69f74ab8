description: Version 1. Streams of jobs, periodic collectives and three guards, with every baseline
# These tasks and seeds never change. Other ones make a new suite, cluster-v2.
tasks:
  - tasks/stream_dumbbell_50-v1
  - tasks/stream_dumbbell_90-v1
  - tasks/stream_dumbbell_130-v1
  - tasks/stream_leaf_spine_50-v1
  - tasks/stream_leaf_spine_90-v1
  - tasks/stream_leaf_spine_130-v1
  - tasks/periodic-v1
  - tasks/stream_datacenter-v1  # the emulator skips it
  # Guards, where the right answer is to do little: an idle network, a lone job, and a failure
  # that must be prevented without starving the job that causes it.
  - {scenario: tasks/uncongested-v1, headline: false}
  - {scenario: tasks/lone-v1, headline: false}
  - {scenario: failures/incast_refused, headline: false}
agents:
  - tcp
  - pias
  - swift
  - least_sent
  - mltcp
  - pfabric
  - least_left
  - aalo
  - sincronia
  - shortest_first
  # These three have defaults that suit the suite `default`.
  - {agent: "fair_share:0.00744", name: fair_share}
  - {agent: "aimd:queue_threshold=0.398,decrease=0.782,increase=0.0594", name: aimd}
  - {agent: "least_remaining:booking=1.33,incast_booking=1.18,lending=0.326,caution=0.722", name: least_remaining}
  - ppo
  - ppo_host
  - ppo_hinted
  # A control, since four priority classes bring four buffers with them.
  - {agent: tcp, name: tcp_4x_buffer, buffer_factor: 4}
backends: [sim, mininet]
episodes: 10
seed: 1000
