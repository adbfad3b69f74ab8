description: One LightGBM job of eight workers over a dumbbell with shallow buffers
topology: {kind: dumbbell, hosts: 8, rate: 50Mbit, buffer: 16kB}
placement: random
time_limit: 30s
jobs:
  - {kind: lightgbm, name: model, hosts: [h0, h1, h2, h3, h4, h5, h6, h7], rounds: 8, params: {num_leaves: 15}}
