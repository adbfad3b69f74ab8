description: Pauses spread from an incast to a transfer that shares only the uncongested core link
transport: roce
topology: {kind: dumbbell, hosts: 36, rate: 100Gbit, core_rate: 400Gbit, buffer: 12MiB}
step: 50us
time_limit: 500ms
jobs:
  - {kind: transfer, name: victim, src: h17, dst: h19, size: 20MB, start: {range: [20us, 100us]}}
  - kind: incast
    name: incast
    receiver: h18
    senders: [h0, h1, h20, h21, h22, h23, h24, h25, h26, h27, h28, h29, h30, h31, h32, h33]
    size: 64MB
    rounds: 1
