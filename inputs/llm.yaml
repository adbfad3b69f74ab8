description: A 7B model trains on four servers in two racks; docs/llm.md asks what the network costs it
transport: roce
congestion_control: none  # PFC alone, which the flow engine matches best
mtu: 4096
topology: {kind: rails, servers: 8, gpus: 8, rate: 200Gbit, servers_per_leaf: 4}
jobs:
  - {kind: llm, name: mine, model: llama2_7b, tensor: 8, data: 4, batch: 8, servers: [0, 4, 1, 5]}
  - {kind: llm, name: neighbour, model: llama2_13b, data: 32, fsdp: true, servers: [2, 6, 3, 7]}
