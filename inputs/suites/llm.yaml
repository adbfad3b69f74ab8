description: Version 1. Several LLM jobs on one GPU fabric, in the flow engine
# These tasks and seeds never change. Other ones make a new suite, llm-v2.
tasks:
  - tasks/llm_eight_jobs-v1
  - tasks/llm_alike-v1
  - tasks/llm_stream-v1
agents:
  - tcp  # no caps, one class, and ECMP
  - spray
  - crux
  - cassini
  - mltcp
  - mltcp_shares
  - ppo_llm
backends: [flow]
episodes: 10
seed: 1000
