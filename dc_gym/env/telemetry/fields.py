"""The columns of the `per_host` observation, and of the tables that it is made from."""

from enum import IntEnum

import numpy as np

from dc_gym.backend import Floats

OCTAVES = 10  # of the log scale, on which a share of 1 is 1 and a share of 1/1024 is 0


class Field(IntEnum):
    # Cut off at 1.
    SENDING = 0
    SEND_RATE = 1
    CAP_USE = 2
    RECEIVE_RATE = 3
    PATH_QUEUE = 4
    PATH_USE = 5
    PATH_SPREAD = 6
    JOB_PACE = 7
    IN_ROUNDS = 8
    LOAD_AHEAD = 9
    LOAD_BEHIND = 10
    LAG_AHEAD = 11
    CONTESTED_USE = 12
    RENDEZVOUS = 13
    MEAN_PACE = 14
    MEAN_LOAD_AHEAD = 15
    MEAN_LAG_AHEAD = 16
    # As x / (1 + x).
    BACKLOG = 17
    RETRANSMITS = 18
    PATH_DROPS = 19
    PATH_BUFFER = 20
    JOB_AGE = 21
    JOB_LEFT = 22
    MORE_JOBS = 23
    MORE_PEERS = 24
    DEMAND_AHEAD = 25
    STAKE_AHEAD = 26
    STAKE_BEHIND = 27
    JOB_BURST = 28
    JOB_BACKLOG = 29
    MEAN_RETRANSMITS = 30
    # Shares of the link rate, on the log scale.
    CAP = 31
    EVEN_SHARE = 32
    PEAK_SHARE = 33
    JOB_SHARE = 34
    JOB_PEAK_SHARE = 35
    SPARE_SHARE = 36
    PRIORITY_SHARE = 37
    TIGHTEST_SHARE = 38
    NEEDED_SHARE = 39


FIELDS = tuple(field.name.lower() for field in Field)


def share_of(on_log_scale: Floats) -> Floats:
    return np.exp2(OCTAVES * (on_log_scale - 1))


class Job(IntEnum):
    ACTIVE = 0
    AGE_SECONDS = 1
    LEFT_SECONDS = 2  # with the network to itself
    PROJECTED_SECONDS = 3  # its age at its end
    SENT_SECONDS = 4  # how long what it has sent takes with the network to itself
    MEETING = 5  # it has sent so little that it may still be at its rendezvous
    RANK = 6  # 0 for the job with least left


class Rivals(IntEnum):
    LOAD = 0
    MEAN_LOAD = 1
    DEMAND = 2
    STAKE = 3
    MEETINGS = 4


class Port(IntEnum):
    SENT_BYTES = 0
    SENT_PACKETS = 1
    QUEUE_BYTES = 2
    DROPS = 3


class Host(IntEnum):
    CAP_BPS = 0
    SENT_BYTES = 1
    SENT_PACKETS = 2
    BACKLOG_BYTES = 3
    RETRANSMITS = 4
