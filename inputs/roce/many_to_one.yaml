description: Up to 4,000 RoCE connections into one host, and short flows beside them, to train on
transport: roce
topology: {kind: star, hosts: 33, rate: 100Gbit, delay: {range: [500ns, 3us]}}
step: 200us
time_limit: 200ms
jobs:
  - {kind: matrix, name: senders, pattern: hotspot, senders: 31, connections: {choice: [2, 8, 24, 48, 72, 100, 150, 250, 1000, 4000]}, total_size: 400MB}  # long enough for some to starve
  - {kind: flows, name: probes, hosts: [h28, h32], sizes: 4kB, load: 0.002, count: 400}  # h28 is the hotspot
