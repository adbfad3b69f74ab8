description: The 320-host fat tree of HPCC's experiments, at 100 Gbit/s with a core of 400
kind: fat_tree
k: 8
pods: 5
hosts_per_edge: 16
rate: 100Gbit
core_rate: 400Gbit
