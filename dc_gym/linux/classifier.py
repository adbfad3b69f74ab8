"""A BPF filter that leads packets into a shaper for as long as this process lives.

The shaper holds a program that only jumps to another through a table. The kernel empties such a
table when its last descriptor closes, and from then on the filter claims no packet. A firewall
rule could end with the process too, but would have to change each packet's priority or mark.
"""

import ctypes
import os
import struct

from dc_gym.linux.syscalls import bpf

_MAP_CREATE, _MAP_UPDATE_ELEM, _PROG_LOAD = 0, 2, 5
_MAP_TYPE_PROG_ARRAY, _PROG_TYPE_SCHED_CLS = 3, 3
_LOAD_WORD, _LOAD_WIDE, _MOVE, _SKIP_IF_EQUAL, _CALL, _EXIT = 0x61, 0x18, 0xB4, 0x15, 0x85, 0x95
_PSEUDO_MAP_FD, _TAIL_CALL = 1, 12
_INGRESS_IFINDEX_AT = 36  # in struct __sk_buff
_INSTRUCTION = struct.Struct("<BBhi")
_NEW_MAP, _NEW_PROGRAM = struct.Struct("=4I12x16s"), struct.Struct("=IIQQ24x16s")  # union bpf_attr
_NAME = b"dc_gym_shaper"


class Classifier:
    """Gives each packet one of two class ids. Raises OSError without the machine's own CAP_BPF."""

    def __init__(self, own: int, forwarded: int) -> None:
        self._table = bpf(_MAP_CREATE, _NEW_MAP.pack(_MAP_TYPE_PROG_ARRAY, 4, 4, 1, _NAME))
        chooser = _load(
            _instruction(_LOAD_WORD, target=2, source=1, offset=_INGRESS_IFINDEX_AT),
            _instruction(_MOVE, target=0, value=own),
            _instruction(_SKIP_IF_EQUAL, target=2, value=0, offset=1),
            _instruction(_MOVE, target=0, value=forwarded),
            _instruction(_EXIT),
        )
        key, value = ctypes.c_uint32(0), ctypes.c_uint32(chooser)
        entry = struct.pack("=I4xQQ", self._table, ctypes.addressof(key), ctypes.addressof(value))
        bpf(_MAP_UPDATE_ELEM, entry)
        os.close(chooser)
        self.fd = _load(
            _instruction(_LOAD_WIDE, target=2, source=_PSEUDO_MAP_FD, value=self._table),
            _instruction(0),  # its second half
            _instruction(_MOVE, target=3, value=0),
            _instruction(_CALL, value=_TAIL_CALL),  # which returns only if the table is empty
            _instruction(_MOVE, target=0, value=0),
            _instruction(_EXIT),
        )

    def close(self) -> None:
        os.close(self.fd)
        os.close(self._table)


def _instruction(
    code: int, target: int = 0, source: int = 0, offset: int = 0, value: int = 0
) -> bytes:
    return _INSTRUCTION.pack(code, source << 4 | target, offset, value)


def _load(*instructions: bytes) -> int:
    program, licence = map(ctypes.create_string_buffer, (b"".join(instructions), b""))
    addresses = map(ctypes.addressof, (program, licence))
    return bpf(
        _PROG_LOAD, _NEW_PROGRAM.pack(_PROG_TYPE_SCHED_CLS, len(instructions), *addresses, _NAME)
    )
