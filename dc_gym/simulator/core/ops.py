"""What job models and the core agree on. It needs no Numba, so neither does a job's file."""

from enum import IntEnum

WAITING, RUNNING, FINISHED, FAILED, TIMED_OUT = range(5)  # a job's status
BY_BYTES, BY_TIME = -1, -2  # in place of the signal that counts a job's progress
METER_SIGNALS = 3  # bytes queued, bytes sent on to hosts, and byte-microseconds in switches' queues
JIFFY_NS = 4_000_000  # the tick of Linux's timers
NO_JOB = -1  # of a process that outlasts every job


class Op(IntEnum):
    """What a step does with its operands a, b and c. A failed step goes on at `on_error`."""

    EXIT = 0
    COMPUTE = 1  # for a ns, plus an exponential time of mean b ns
    SLEEP_UNTIL = 2  # time a
    LOOP = 3  # back to step a, until this step has been reached b times
    JUMP = 4  # to step a
    SIGNAL = 5  # count signal a up
    AWAIT = 6  # until signal a has reached b, plus c for each earlier pass
    END_JOB = 7  # with status a
    STOP = 8  # process a
    LIMIT_PORT = 9  # port a to b bit/s; 0 takes it down. With c set, that fault ends
    CHECK = 10  # fails unless signal a has reached b
    CHECK_ACCEPTED = 11  # fails unless socket a is the one last accepted
    METER = 12  # sets METER_SIGNALS signals, from signal a on
    TAKE = 13  # until signal a is above 0, and count it down
    MEET = 14  # until b processes have come to signal a
    LISTEN = 15  # on sockets a to b, b excluded
    CLOSE = 16  # sockets a to b, b excluded, dropping whatever they have left to send
    CONNECT = 17  # socket a; fails if refused, and may then be tried again
    ACCEPT = 18  # any of sockets a to b; fails after c ns
    SEND = 19  # on socket a, b bytes; blocks only until its transport has taken them
    RECEIVE = 20  # from socket a, b bytes; fails if the peer has closed
    DRAIN = 21  # until none of socket a's datagrams is under way; fails if any was lost
    START_FLOWS = 22  # flows a to b, b excluded, each at its time
