description: Real LightGBM on Dask, with the scheduler and the client on the first host
topology: dumbbell
jobs:
  - kind: command
    name: dask
    hosts: [h0, h1, h4]
    command: ["{python}", dask_lightgbm.py]
    env: {OMP_NUM_THREADS: 1}  # the workers share this machine's cores
    starts_ahead: true
