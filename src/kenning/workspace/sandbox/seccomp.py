"""The system calls that would reach past a network namespace.

A read-only mount does not stop a connection to a Unix socket, and a filter cannot see the address
of one. So only the families that the namespace contains can be opened, and connected pairs.
"""

import errno
import struct
from socket import AF_INET, AF_INET6, SOCK_SEQPACKET, SOCK_STREAM

# The audit number of the architecture, then socket, socketpair and keyctl.
MACHINES = {"x86_64": (0xC000003E, 41, 53, 250), "aarch64": (0xC00000B7, 198, 199, 219)}
_IO_URING_SETUP = 425  # a ring can open sockets too
_X32_CALLS = 0x40000000
_AF_NETLINK = 16
_SOCKET_TYPE_MASK = 0xF

_LOAD, _AND, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
_NUMBER, _ARCHITECTURE, _FIRST_ARGUMENT, _SECOND_ARGUMENT = 0, 4, 16, 24
_ALLOW, _FAIL_WITH = 0x7FFF0000, 0x00050000

_Instruction = tuple[int, int, int, int]  # code, skip if true, skip if false, operand


def socket_filter(machine: str) -> bytes:
    """A classic BPF program, as bubblewrap's --seccomp takes it."""
    architecture, socket, socketpair, keyctl = MACHINES[machine]
    allow = [(_RETURN, 0, 0, _ALLOW)]
    refuse = [(_RETURN, 0, 0, _FAIL_WITH | errno.EPERM)]
    absent = [(_RETURN, 0, 0, _FAIL_WITH | errno.ENOSYS)]

    def when(value: int, then: list[_Instruction], test: int = _IF_EQUAL) -> list[_Instruction]:
        return [(test, 0, len(then), value), *then]

    def only(*values: int) -> list[_Instruction]:
        return [step for value in values for step in when(value, allow)] + refuse

    family = [(_LOAD, 0, 0, _FIRST_ARGUMENT)]
    kind = [(_LOAD, 0, 0, _SECOND_ARGUMENT), (_AND, 0, 0, _SOCKET_TYPE_MASK)]
    native = [
        (_LOAD, 0, 0, _NUMBER),
        *when(_X32_CALLS, absent, _IF_AT_LEAST),
        *when(_IO_URING_SETUP, absent),
        *when(keyctl, absent),
        *when(socket, family + only(AF_INET, AF_INET6, _AF_NETLINK)),
        # One end of a datagram pair could still send to any address.
        *when(socketpair, kind + only(SOCK_STREAM, SOCK_SEQPACKET)),
        *allow,
    ]
    program = [(_LOAD, 0, 0, _ARCHITECTURE), *when(architecture, native), *absent]
    return b"".join(struct.pack("HBBI", *instruction) for instruction in program)
