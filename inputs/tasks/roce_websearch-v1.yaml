description: 3,000 web-search flows over RoCE on the 320-host fat tree
transport: roce
topology: hpcc_fat_tree
step: 200us
time_limit: 500ms
jobs:
  - {kind: flows, name: flows, sizes: websearch, load: 0.3, count: 3000}
