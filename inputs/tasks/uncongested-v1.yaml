description: A LightGBM job and a transfer that share nothing, so that any cap only hurts
topology: {kind: star, hosts: 6, rate: 50Mbit, buffer: 256kB}
placement: random
time_limit: 30s
jobs:
  - {kind: lightgbm, name: model, hosts: [h0, h1, h2, h3], rounds: 6, params: {num_leaves: 15}}
  - {kind: transfer, name: backup, src: h4, dst: h5, size: 8MB}
