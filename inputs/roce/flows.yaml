description: Short RoCE flows and incasts on a small leaf-spine, to train on
transport: roce
topology:
  kind: leaf_spine
  leaves: 4
  spines: 2
  hosts_per_leaf: 8
  rate: 100Gbit
  core_rate: 400Gbit
  delay: {range: [500ns, 3us]}
step: 200us
time_limit: 200ms
jobs:
  - {kind: flows, name: hadoop, sizes: hadoop, load: {range: [0.1, 0.3]}, count: 300}
  - {kind: flows, name: websearch, sizes: websearch, load: {range: [0.1, 0.4]}, count: 40}
  - {kind: flows, name: incasts, sizes: {range: [20kB, 400kB]}, fan_in: {choice: [6, 20, 60]}, load: 0.05, count: 60}
