description: Two allreduces and an all-to-all share a RoCE leaf-spine that is oversubscribed 2 to 1
transport: roce
topology: {kind: leaf_spine, leaves: 4, spines: 3, hosts_per_leaf: 6, rate: 100Gbit}
step: 500us
time_limit: 2s
placement: random
jobs:
  - {kind: collective, name: large, hosts: [h0, h6, h12, h18, h1, h7, h13, h19], size: 32MB, compute: 4ms, rounds: 3}
  - {kind: collective, name: small, hosts: [h2, h8, h14, h20, h3, h9, h15, h21], size: 4MB, compute: 1ms, rounds: 12}
  - {kind: collective, name: experts, op: all_to_all, hosts: [h4, h10, h16, h22, h5, h11, h17, h23], size: 8MB, compute: 1ms, rounds: 10}
