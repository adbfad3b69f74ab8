"""System calls that some builds of Python lack, whatever the kernel has.

conda-forge builds against glibc 2.17, so its `os` and `signal` leave out all that is newer. An old
glibc has no wrappers for them either, so these go by number.
"""

import ctypes
import errno
import os
import platform

from dc_gym.errors import MachineError

_PIDFD_SEND_SIGNAL, _PIDFD_OPEN = 424, 434  # alike on every processor below
_MEMFD_CREATE = {
    "x86_64": 319,
    "aarch64": 279,
    "riscv64": 279,
    "loongarch64": 279,
    "ppc64le": 360,
    "s390x": 350,
}
_BPF = {"x86_64": 321, "aarch64": 280, "riscv64": 280, "loongarch64": 280, "ppc64le": 361}
_MFD_CLOEXEC = 1


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def pidfd_open(pid: int) -> int:
    """A descriptor that is readable once the process exits, and never comes to mean another."""
    return _call(_PIDFD_OPEN, pid, 0)


def pidfd_send_signal(pidfd: int, signal_number: int) -> None:
    _call(_PIDFD_SEND_SIGNAL, pidfd, signal_number, 0, 0)


def memfd_create(name: str) -> int:
    """The descriptor of a new file that lives in memory."""
    if (machine := platform.machine()) not in _MEMFD_CREATE:
        raise MachineError(f"data tables cannot be emulated on {machine}; use x86_64 or aarch64")
    try:
        return _call(_MEMFD_CREATE[machine], name.encode(), _MFD_CLOEXEC)
    except OSError as error:
        raise MachineError(
            f"memfd_create failed ({error.strerror}), and data tables need it; "
            "use a kernel with CONFIG_MEMFD_CREATE, and allow the call in any seccomp filter"
        ) from None


def bpf(command: int, attributes: bytes) -> int:
    if (machine := platform.machine()) not in _BPF:
        raise OSError(errno.ENOSYS, f"not supported on {machine}")
    return _call(_BPF[machine], command, attributes, len(attributes))


def _call(*arguments: int | bytes) -> int:
    words = [ctypes.c_long(word) if isinstance(word, int) else word for word in arguments]
    result: int = ctypes.CDLL(None, use_errno=True).syscall(*words)
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result
