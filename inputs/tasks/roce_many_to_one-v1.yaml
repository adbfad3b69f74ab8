description: RoCE connections on up to 64 hosts start at once, and send 1 GB in all to one host
transport: roce
topology: {kind: star, hosts: 65, rate: 100Gbit, delay: {range: [1us, 2us]}}
step: 500us
time_limit: 1s
jobs:
  - {kind: matrix, name: senders, pattern: hotspot, connections: 64, total_size: 1GB}
