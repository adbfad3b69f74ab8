description: Version 1. The usual experiments on RoCE's congestion control, all simulated
# These tasks and seeds never change. Other ones make a new suite, roce-v2.
tasks:
  - {scenario: tasks/roce_websearch-v1, sweep: {jobs.flows.load: [0.3, 0.5]}}
  - {scenario: tasks/roce_hadoop-v1, sweep: {jobs.flows.load: [0.3, 0.5]}}
  - tasks/roce_websearch_incasts-v1
  - tasks/roce_hadoop_incasts-v1
  - {scenario: tasks/roce_many_to_one-v1, sweep: {jobs.senders.connections: [2, 16, 128, 1024, 8192]}}
  - tasks/roce_victim-v1
  - tasks/roce_collectives-v1
agents:
  - tcp  # no caps, and the tasks' own DCQCN
  - roce:none
  - roce:hpcc
  - roce:swift
  - roce:rlcc
  - roce:learned_roce
backends: [sim]
episodes: 5
seed: 1000
