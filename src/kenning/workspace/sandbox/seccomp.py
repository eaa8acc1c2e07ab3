"""Filters the system calls that would reach past a network namespace.

A read-only mount does not stop a connection to a Unix socket, and a filter cannot see the address
of one. So each connection is handed to the socket broker, or else no Unix socket can be opened.
"""

import ctypes
import errno
import os
import struct
from socket import AF_INET, AF_INET6, AF_UNIX, SOCK_SEQPACKET, SOCK_STREAM
from typing import NamedTuple


class Calls(NamedTuple):
    architecture: int  # its audit number
    socket: int
    socketpair: int
    connect: int
    listen: int
    keyctl: int
    seccomp: int
    io_uring_setup: int = 425  # a ring can open sockets too
    pidfd_getfd: int = 438
    pidfd_open: int = 434  # some builds of Python lack os.pidfd_open


MACHINES = {
    "x86_64": Calls(0xC000003E, 41, 53, 42, 50, 250, 317),
    "aarch64": Calls(0xC00000B7, 198, 199, 203, 201, 219, 277),
}
_X32_CALLS = 0x40000000
_AF_NETLINK = 16
_SOCKET_TYPE_MASK = 0xF

_LOAD, _AND, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
_NUMBER, _ARCHITECTURE, _FIRST_ARGUMENT, _SECOND_ARGUMENT = 0, 4, 16, 24
_ALLOW, _FAIL_WITH, _HAND_OVER = 0x7FFF0000, 0x00050000, 0x7FC00000
_NO_NEW_PRIVILEGES, _SET_FILTER = 38, 1
# With the second (Linux 5.19), a signal does not restart a call that is being made for its caller.
_NEW_LISTENER, _WAIT_KILLABLE = 1 << 3, 1 << 5

_Instruction = tuple[int, int, int, int]  # code, skip if true, skip if false, operand

libc = ctypes.CDLL(None, use_errno=True)


def checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def filter_this_thread(calls: Calls, *, hands_over: bool) -> int:
    """Holds for all that the thread starts. Returns where the calls that it hands over arrive."""
    instructions = _program(calls, hands_over)
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *one) for one in instructions))
    header = struct.pack("HP", len(instructions), ctypes.addressof(code))
    flags = _NEW_LISTENER | _WAIT_KILLABLE if hands_over else 0
    checked(libc.prctl(_NO_NEW_PRIVILEGES, *map(ctypes.c_ulong, (1, 0, 0, 0))))
    return checked(libc.syscall(calls.seccomp, _SET_FILTER, flags, header))


def _program(calls: Calls, hands_over: bool) -> list[_Instruction]:
    allow = [(_RETURN, 0, 0, _ALLOW)]
    refuse = [(_RETURN, 0, 0, _FAIL_WITH | errno.EPERM)]
    absent = [(_RETURN, 0, 0, _FAIL_WITH | errno.ENOSYS)]
    hand_over = [(_RETURN, 0, 0, _HAND_OVER)] if hands_over else allow

    def when(value: int, then: list[_Instruction], test: int = _IF_EQUAL) -> list[_Instruction]:
        return [(test, 0, len(then), value), *then]

    def only(*values: int) -> list[_Instruction]:
        return [step for value in values for step in when(value, allow)] + refuse

    # A datagram, even from one end of a pair, can be sent to any address without a connection.
    kind = [(_LOAD, 0, 0, _SECOND_ARGUMENT), (_AND, 0, 0, _SOCKET_TYPE_MASK)]
    no_datagrams = kind + only(SOCK_STREAM, SOCK_SEQPACKET)
    by_family = [
        (_LOAD, 0, 0, _FIRST_ARGUMENT),
        *when(AF_UNIX, no_datagrams if hands_over else refuse),
        *only(AF_INET, AF_INET6, _AF_NETLINK),
    ]
    native = [
        (_LOAD, 0, 0, _NUMBER),
        *when(_X32_CALLS, absent, _IF_AT_LEAST),
        *when(calls.io_uring_setup, absent),
        *when(calls.keyctl, absent),
        *when(calls.socket, by_family),
        *when(calls.socketpair, no_datagrams),
        *when(calls.connect, hand_over),
        *when(calls.listen, hand_over),
        *allow,
    ]
    return [(_LOAD, 0, 0, _ARCHITECTURE), *when(calls.architecture, native), *absent]
