description: Two collectives on an oversubscribed RoCE leaf-spine, to train on
transport: roce
topology: {kind: leaf_spine, leaves: 2, spines: 2, hosts_per_leaf: 5, rate: {choice: [100Gbit, 400Gbit]}}
step: 200us
time_limit: 200ms
placement: random
jobs:
  - {kind: collective, hosts: [h0, h5, h1, h6], size: {range: [1MB, 8MB]}, compute: {range: [0us, 500us]}, rounds: 2}
  - {kind: collective, op: {choice: [allreduce, all_to_all]}, hosts: [h2, h7, h3, h8, h4, h9], size: {range: [500kB, 2MB]}, compute: 200us, rounds: 4}
