description: Four equal LLM jobs on scattered servers share 128 GPUs, under spines oversubscribed 4 to 1
transport: roce
congestion_control: none  # PFC alone, which the flow engine matches best
mtu: 4096
topology: {kind: rails, servers: 16, gpus: 8, rate: 200Gbit, servers_per_leaf: 8, spines: 2}
time_limit: 120s
placement: random
jobs:
  - {kind: llm, model: llama2_7b, tensor: 8, data: 4, batch: 16, rounds: 15}
  - {kind: llm, model: llama2_7b, tensor: 8, data: 4, batch: 16, rounds: 15}
  - {kind: llm, model: llama2_7b, tensor: 8, data: 4, batch: 16, rounds: 15}
  - {kind: llm, model: llama2_7b, tensor: 8, data: 4, batch: 16, rounds: 15}
