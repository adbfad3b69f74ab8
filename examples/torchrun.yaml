description: Real PyTorch, started by torchrun on each node, with Gloo
topology: dumbbell
jobs:
  - kind: command
    name: torchrun
    hosts: [h0, h4]
    command:
      - sh  # to put the rank's variables into torchrun's flags
      - -c
      - >-
        exec "$0" -m torch.distributed.run --nnodes $WORLD_SIZE --node-rank $RANK
        --master-addr $MASTER_ADDR --master-port $MASTER_PORT "$@"
      - "{python}"
      - ddp.py
    env: {OMP_NUM_THREADS: 1}  # the ranks share this machine's cores
    starts_ahead: true
