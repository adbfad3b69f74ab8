description: Six baselines and the policy ppo on five congested tasks, and on two guard tasks
tasks:
  - tasks/allreduce-v1
  - tasks/transfers-v1
  - tasks/three_jobs-v1
  - tasks/incast-v1
  - tasks/fat_tree-v1
  # Guards: does the agent prevent a failure, and does it leave a healthy network alone?
  - {scenario: failures/incast_refused, headline: false}
  - {scenario: tasks/uncongested-v1, headline: false}
agents: [tcp, "tcp:bbr", static, "fair_share:0.1", aimd, least_remaining, ppo]
backends: [sim, mininet]
episodes: 10
seed: 1000
