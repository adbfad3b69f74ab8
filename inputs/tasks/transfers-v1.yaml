description: A LightGBM job and two transfers, all across a dumbbell's core
topology: {kind: dumbbell, hosts: 8, rate: 50Mbit, buffer: 64kB}
placement: random
time_limit: 30s
jobs:
  - {kind: lightgbm, name: model, hosts: [h0, h1, h4, h5], rounds: 6, params: {num_leaves: 15}}
  - {kind: transfer, name: backup, src: h2, dst: h6, size: 12MB}
  - {kind: transfer, name: upload, src: h3, dst: h7, size: 12MB}
