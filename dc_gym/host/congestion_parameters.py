"""The parameters of our congestion controls. `python -m benchmarks.tune_tcp` found the defaults."""

from typing import NamedTuple


class Parameter(NamedTuple):
    default: float
    least: float
    most: float


# In the order in which the simulator and the kernel read them. Delays count packets.
_SWIFT = {
    "target": Parameter(3.43, 0.5, 40),
    "scaling": Parameter(46, 0, 80),  # added to the target of the smallest windows
    "increase": Parameter(0.547, 0.05, 4),
    "beta": Parameter(0.788, 0.05, 1),
    "most_decrease": Parameter(0.253, 0.05, 0.9),
    "initial_window": Parameter(3.36, 1, 16),
}
_MLTCP = {
    "intercept": Parameter(0.25, 0.02, 2),
    "slope": Parameter(1.75, 0, 4),
    "gap": Parameter(100, 4, 400),  # of silence, which ends an iteration
}
# As in HPCC's experiments. Times are microseconds, and rates Mbit/s. Increases are for a link of
# 100 Gbit/s, and scale with its rate.
_DCQCN = {
    "gain": Parameter(1 / 256, 0.0001, 1),
    "alpha_timer": Parameter(1, 0.1, 10_000),
    "cut_timer": Parameter(4, 0.1, 10_000),
    "increase_timer": Parameter(300, 1, 10_000),
    "additive": Parameter(20, 0.1, 10_000),
    "hyper": Parameter(200, 1, 30_000),
    "floor": Parameter(1000, 0.1, 30_000),
}
_HPCC = {
    "target": Parameter(0.95, 0.5, 1),
    "additive": Parameter(40, 0.1, 1000),
    "floor": Parameter(1000, 0.1, 30_000),
}
_RLCC = {  # tuned with `--like learned_roce`. The papers have a target of 0.064, and a slack of 1.5
    "target": Parameter(0.125, 0.01, 0.3),
    "slack": Parameter(1, 1, 3),
    "gain": Parameter(4.05, 0.1, 20),  # on the error
    "damping": Parameter(7.54, -5, 35),  # on its change
    "momentum": Parameter(-0.0582, -1, 1),  # on the last action
}
# Each name's least and greatest value, and its defaults in the tiers `host` and `hinted`.
_RULE = {
    "target": (0, 6, 2.8, 3.28),
    "window_weight": (0, 1.2, 0.564, 0.66),
    "rtt_weight": (0, 1.5, 0.485, 0.436),
    "connections_weight": (-0.5, 0.8, -0.000554, -0.0973),
    "two_way_weight": (-3, 3, -0.908, -1.24),
    "recent_loss_weight": (-2, 3, 0.228, 1.64),
    "shallow_weight": (-0.3, 0.5, 0.166, -0.0464),
    "bonus": (-3, 5, 1.44, 1.36),
    "sent_weight": (-0.3, 0.7, 0.0949, 0.0973),
    "burst_weight": (-0.4, 0.4, 0.00506, 2.26e-05),
    "age_weight": (-0.3, 0.7, -0.0949, 0.00195),
    "rival_delay": (0, 8, 1.19, 4.76),
    "rival_weight": (0, 1.5, 0.104, 0.543),
    "idle_inflation": (0.05, 1.5, 0.427, 0.633),
    "idle_growth": (0, 1, 0.134, 0.0881),
    "gain": (0.01, 0.3, 0.0226, 0.0512),
    "damping": (-0.2, 0.6, -0.0159, -0.0317),
    "growth": (0.05, 1.5, 0.856, 1.23),
    "drain": (0.02, 1.5, 0.66, 0.543),
    "loss_cut": (0, 4, 1.2, 1.6),
    "mark_cut": (0, 1, 0.362, 0.168),
    "opening": (-1.5, 1.5, -0.559, -1.07),
    "opening_rtt_weight": (-0.2, 0.5, 0.305, 0.326),
    "opening_connections_weight": (0, 0.6, 0.142, 0.0604),
}
_JOB_RULE = {
    "job_left_weight": Parameter(0.427, 0, 1),
    "job_age_weight": Parameter(-0.0694, -0.6, 0.4),
}
PARAMETERS = {
    "swift": _SWIFT,
    "mltcp": _MLTCP,
    "dcqcn": _DCQCN,
    "hpcc": _HPCC,
    "rlcc": _RLCC,
    "tuned": {name: Parameter(row[2], *row[:2]) for name, row in _RULE.items()},
    "tuned_hinted": {name: Parameter(row[3], *row[:2]) for name, row in _RULE.items()} | _JOB_RULE,
}
# Where they differ over RoCE. Tuned with `--like learned_roce`.
ROCE_DEFAULTS = {
    "swift": {"target": 4.42, "scaling": 9, "increase": 1.32, "beta": 0.48, "most_decrease": 0.67}
}
