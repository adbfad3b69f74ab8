description: Incast holds up one task's line until `finished` overtakes it, and its retry is refused
# The driver and three tasks are on the left. The fourth shares the core with the incast's senders.
topology: {kind: dumbbell, hosts: 16, rate: 10Mbit, core_rate: 10Mbit, buffer: 256kB}
time_limit: 15s
jobs:
  - kind: lightgbm
    name: model
    hosts: [h1, h2, h3, h8]
    start: 1s
    rounds: 3
    data: {features: 8}
    params: {num_leaves: 7}
    driver: {host: h0, version: released, barrier: true}  # with the stock timeout of 1,200 s
  - kind: incast  # as when a driver collects the results of 112 partitions
    name: collect
    receiver: h0
    senders: [h9, h10, h11, h12, h13, h14, h15]
    connections: 16
    size: 4MB
    rounds: 1
faults:
  # Tasks never start in the same instant. If they did, one packet in a queue could decide the race.
  - {kind: start_late, host: h1, by: 100ms}
control:
  jobs.collect: null
