description: Sixteen senders answer 40 queries, and four of them also train
topology: {kind: star, hosts: 17, rate: 50Mbit, buffer: 32kB}
placement: random
time_limit: 30s
jobs:
  - kind: incast
    name: queries
    receiver: h0
    senders: [h1, h2, h3, h4, h5, h6, h7, h8, h9, h10, h11, h12, h13, h14, h15, h16]
    size: 256kB
    rounds: 40
  - {kind: lightgbm, name: model, hosts: [h1, h2, h3, h4], rounds: 6, params: {num_leaves: 15}}
