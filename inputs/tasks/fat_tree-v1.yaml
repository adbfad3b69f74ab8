description: LightGBM and XGBoost across the pods of a fat tree, beside four transfers
topology: {kind: fat_tree, k: 4, rate: 20Mbit, buffer: 32kB}
placement: random
time_limit: 30s
jobs:
  - {kind: lightgbm, name: lightgbm, hosts: [h0, h4, h8, h12], rounds: 6, params: {num_leaves: 15}}
  - {kind: xgboost, name: xgboost, hosts: [h2, h6, h10, h14], rounds: 6, params: {max_depth: 4}}
  - {kind: transfer, src: h1, dst: h9, size: 4MB}
  - {kind: transfer, src: h5, dst: h13, size: 4MB}
  - {kind: transfer, src: h11, dst: h3, size: 4MB}
  - {kind: transfer, src: h15, dst: h7, size: 4MB}
