"""A rule that knows each job's size and paths. The actor starts by guessing what it would do."""

from typing import Any

import numpy as np

from dc_gym.host.policy import local_outputs
from dc_gym.host.rows import FIELDS, OCTAVES
from dc_gym.training.job_credit.jobs import JobBook, Singles

_MIDDLE_OCTAVE, _OCTAVES_PER_OUTPUT = 11.3, 4.5
_INCAST_BELOW_SHARE = 0.29  # of its link; a job whose hosts get less even alone is taken for one
# Of its port. Many connections have windows so small that each loss takes a time-out to repair.
_BOOKINGS = {1: 1.15, 16: 0.9}  # by connections
_FEW_PACKETS = 4  # a connection with more of the buffer repairs a loss without a time-out
_CONNECTIONS = FIELDS["host"].index("connections")
_UNCAPPED, _FIRST = 0.15, 1.1  # outputs that noise seldom turns into a cap or a lower class


def lessons(book: JobBook, envs: Any, jobs: Any, hosts: Any, rows: Singles) -> Singles:
    """Its two outputs for each of these hosts. It caps none that has other traffic."""
    # Smith's rule: the link time that a job still needs, over what a delay costs it.
    index = (book.left * book.plans.sending_share * book.length)[envs, jobs]
    urgencies = (_MIDDLE_OCTAVE - np.log2(np.maximum(index, 1))) / _OCTAVES_PER_OUTPUT
    shares = book.plans.link_shares[envs, jobs, hosts]
    connections = np.maximum(np.exp2(OCTAVES * rows[:, _CONNECTIONS]) - 1, 1)
    job_counts = (book.plans.members[envs, :, hosts] & (book.open & book.plans.scored)[envs]).sum(1)
    has_chatter = book.has_chatter[envs]
    needs_cap = (
        (shares > 0)
        & ~has_chatter
        & (shares < _INCAST_BELOW_SHARE)
        & (shares < _FEW_PACKETS * connections / book.plans.buffer_packets[envs])
        & (job_counts == 1)
    )
    bookings = np.interp(connections, list(_BOOKINGS), list(_BOOKINGS.values()))
    caps = np.where(needs_cap, local_outputs(shares * bookings), _UNCAPPED)
    urgencies = np.where(shares > 0, urgencies.clip(-1, _FIRST), _FIRST)
    if rows.shape[1] == len(FIELDS["hinted"]):
        urgencies[job_counts == 0] = -1  # or the chatter would go ahead of the jobs
    else:  # a host cannot tell its job from the chatter, and a wrong guess costs more than none
        urgencies[has_chatter] = _FIRST
    return np.stack((caps, urgencies), axis=-1, dtype=np.float32)
