description: Eight LLM jobs on scattered servers share 256 GPUs, under spines oversubscribed 2 to 1
transport: roce
congestion_control: none  # PFC alone, which the flow engine matches best
mtu: 4096
topology: {kind: rails, servers: 32, gpus: 8, rate: 200Gbit, servers_per_leaf: 8, spines: 4}
time_limit: 120s
placement: random
jobs:
  - {kind: llm, name: fsdp_7b, model: llama2_7b, data: 32, fsdp: true, batch: 32, rounds: 8}
  - {kind: llm, name: fsdp_13b, model: llama2_13b, data: 32, fsdp: true, batch: 64, micro_batch: 2, rounds: 3}
  - {kind: llm, name: ddp_1b, model: gpt3_1b, data: 32, batch: 64, micro_batch: 2, sequence: 2048, rounds: 30}
  - {kind: llm, name: tensor_7b, model: llama2_7b, tensor: 8, data: 4, batch: 8, rounds: 20}
  - {kind: llm, name: tensor_8b, model: llama3_8b, tensor: 4, data: 8, batch: 16, rounds: 12}
  - {kind: llm, name: tensor_13b, model: llama2_13b, tensor: 8, data: 4, batch: 8, rounds: 12}
  - {kind: llm, name: pipeline_70b, model: llama2_70b, tensor: 8, pipeline: 2, data: 2, batch: 8, rounds: 3}
  - {kind: llm, name: experts, model: mixtral_8x7b, data: 32, expert: 8, batch: 32, rounds: 4}
