description: Three LightGBM jobs of different sizes start within a second and share a dumbbell's core
topology: {kind: dumbbell, hosts: 12, rate: 50Mbit, buffer: 32kB}
placement: random
time_limit: 30s
jobs:
  - kind: lightgbm
    name: small
    hosts: [h0, h1, h6, h7]
    start: {range: [0s, 1s]}
    rounds: 6
    data: {features: 20}
    params: {num_leaves: 15}
  - kind: lightgbm
    name: medium
    hosts: [h2, h3, h8, h9]
    start: {range: [0s, 1s]}
    rounds: 6
    data: {features: 40}
    params: {num_leaves: 15}
  - kind: lightgbm
    name: large
    hosts: [h4, h5, h10, h11]
    start: {range: [0s, 1s]}
    rounds: 6
    data: {features: 80}
    params: {num_leaves: 15}
