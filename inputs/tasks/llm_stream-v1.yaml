description: Twelve LLM jobs arrive over time on 128 GPUs, under spines oversubscribed 2 to 1
transport: roce
congestion_control: none  # PFC alone, which the flow engine matches best
mtu: 4096
topology: {kind: rails, servers: 16, gpus: 8, rate: 200Gbit, servers_per_leaf: 4, spines: 2}
time_limit: 300s
stream:
  count: 12
  load: 0.6
  alone: {median: 2s, sigma: 0.8, max: 8s}
  mix:
    - {kind: llm, model: llama2_7b, data: 16, fsdp: true}
    - {kind: llm, model: gpt3_1b, data: 32, batch: 64, micro_batch: 2, sequence: 2048}
    - {kind: llm, model: llama2_13b, tensor: 8, data: 4, batch: 8}
    - {kind: llm, model: llama3_8b, tensor: 4, pipeline: 2, data: 2, batch: 8}
