description: One task starts after the released driver has given up in silence, and every task hangs
topology: {kind: star, hosts: 5, buffer: 256kB}
time_limit: 4s  # on Spark they would wait for ever
jobs:
  - kind: lightgbm
    name: model
    hosts: [h1, h2, h3, h4]
    rounds: 3
    params: {num_leaves: 7}
    driver: {host: h0, version: released, timeout: 1s}  # shortened from SynapseML's 1,200 s
faults:
  - {kind: start_late, host: h3, by: 1500ms}
control:
  jobs.model.driver.timeout: 1200s
  time_limit: 60s
