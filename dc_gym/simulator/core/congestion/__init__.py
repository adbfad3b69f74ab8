"""Congestion control: one file of hooks for each algorithm, as Linux's `tcp_congestion_ops`.

To add one, write its file and list its name here. `reno.py` explains what a file can define.
"""

NAMES = (
    *("reno", "cubic", "dctcp", "mltcp"),  # for TCP
    *("swift", "learned", "driven"),  # for either
    *("none", "dcqcn", "hpcc", "rlcc"),  # for RoCE
)
DROPS, MARKS, REPAIRED_DROP = range(3)  # why a window is reduced; the last is a probe's find
