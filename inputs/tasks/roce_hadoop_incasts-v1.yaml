description: 40,000 Hadoop flows over RoCE on the 320-host fat tree, with incasts of 60 × 500 kB
transport: roce
topology: hpcc_fat_tree
step: 200us
time_limit: 500ms
jobs:
  - {kind: flows, name: flows, sizes: hadoop, load: 0.3, count: 40000}
  - {kind: flows, name: incasts, sizes: 500kB, fan_in: 60, load: 0.02, count: 600}
