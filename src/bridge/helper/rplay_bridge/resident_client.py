"""Runs on the host under `python -S`, and hands a module to the copy that `resident.py` has left.

It starts for every task, so it imports next to nothing: not even `os`, or `site`.
"""

import sys

# The current folder would come before the standard library.
sys.path[:] = [folder for folder in sys.path if folder]

import _socket  # noqa: E402
import posix  # noqa: E402

# The status that says that no copy has taken the module, which is then still on standard input.
NOT_TAKEN = 113
TOKEN_LENGTH = 12


def hand_over(shell: int, archive: str) -> int:
    """The module's exit status. `archive` names the one that the copy must have kept, if any."""
    # It is not an argument, since `ps` must not show it.
    token = b"".join(posix.read(0, 1) for _ in range(TOKEN_LENGTH))
    folder, copy = folder_of(token.decode(), shell), _socket.socket(_socket.AF_UNIX)
    try:
        if posix.lstat(folder).st_uid != posix.getuid() or not posix.access(
            f"{folder}/{archive}", posix.R_OK
        ):
            return NOT_TAKEN
        parts = [fingerprint(), posix.getcwdb()]
        streams = b"".join(number.to_bytes(4, sys.byteorder) for number in range(3))
        copy.connect(folder + "/socket")
        copy.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, streams)])
        copy.sendall(b"".join(len(part).to_bytes(8, "big") + part for part in parts))
        if not copy.recv(1):
            return NOT_TAKEN
    except OSError:
        return NOT_TAKEN
    # From here the module may have run, so it is never tried again.
    status = (copy.recv(1) or b"\x01")[0]
    return 1 if status == NOT_TAKEN else status


def folder_of(token: str, shell: int) -> str:
    return f"/tmp/rplay-{token}-{posix.getuid()}-{shell}"


def fingerprint() -> bytes:
    """What an interpreter takes in as it starts, apart from the installed packages."""
    mask = posix.umask(0o22)
    posix.umask(mask)
    flags = repr(sys.flags).replace("no_site=1", "no_site=0")
    process = (posix.getgid(), posix.getgroups(), mask, sorted(posix.environ.items()))
    return ascii((sys.executable, sys.version, flags, process)).encode()
