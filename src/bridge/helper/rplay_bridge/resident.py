"""Runs on the host, in front of each Python module.

Most of a module's time goes on compiling and importing Ansible's library. So the first module leaves
a copy of its process behind, with the library loaded, and later modules run in a fork of that copy.
The copy ends with rplay's shell, or as soon as a new interpreter would differ from it.
"""

from __future__ import annotations

import sys

# The current folder would come before the standard library.
sys.path[:] = [folder for folder in sys.path if folder]

# `socket` takes longer to import than all of this takes to run.
import _socket  # noqa: E402
import os  # noqa: E402
import struct  # noqa: E402

STREAMS = struct.pack("3i", 0, 1, 2)
LIBRARY = "ansible.module_utils._internal._ansiballz._loader"
WRAPPER_IMPORTS = ("datetime", "shutil", "zipfile")
ACCEPTED = b"y"
CHECK_SECONDS = 0.2


def main(token: str, shell: int) -> None:
    """Runs the module on standard input. `shell` is the process that the copy must not outlive."""
    payload = sys.stdin.buffer.read()
    folder, state = f"/tmp/rplay-{token}-{os.getuid()}-{shell}", fingerprint()
    status = hand_over(folder, state, payload)
    if status is not None:
        os._exit(status)
    if load_library(payload) and (listener := listen(folder)) is not None:
        if os.fork() == 0:
            detach(listener)
            run_and_exit(supervise(await_client(listener, folder, state, shell)))
        listener.close()
    run(payload)


def run(payload: bytes) -> None:
    module = sys.modules["__main__"] = type(sys)("__main__")
    exec(compile(payload, "<stdin>", "exec"), vars(module))


def run_and_exit(payload: bytes) -> None:
    """Does what matters of an interpreter's shutdown, all of which takes as long as a small module."""
    import atexit
    import contextlib
    import gc
    import io

    def finish(status: int) -> None:
        gc.collect()
        for file in [*gc.get_objects(), sys.stdout, sys.stderr]:
            if issubclass(type(file), io.IOBase):
                with contextlib.suppress(Exception):
                    file.flush()
        os._exit(status)

    # The first handler to be registered is the last to run.
    atexit.register(lambda: finish(status))
    status = 1
    try:
        run(payload)
        status = 0
    except SystemExit as ending:
        status = ending.code if isinstance(ending.code, int) else int(ending.code is not None)
        raise
    sys.exit()


def fingerprint() -> bytes:
    """All that an interpreter takes in as it starts. Installing a package changes a folder's time."""
    packages = [(path, os.path.exists(path) and os.stat(path).st_mtime_ns) for path in sys.path]
    mask = os.umask(0o22)
    os.umask(mask)
    process = (os.getgid(), os.getgroups(), mask, sorted(os.environ.items()))
    return ascii((sys.executable, sys.version, tuple(sys.flags), packages, process)).encode()


def hand_over(folder: str, state: bytes, payload: bytes) -> int | None:
    """The module's exit status, or None if no copy has taken it."""
    copy = _socket.socket(_socket.AF_UNIX)
    try:
        if os.lstat(folder).st_uid != os.getuid():
            return None
        current_folder = os.getcwdb()
        copy.connect(folder + "/socket")
        copy.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, STREAMS)])
        send(copy, state)
        if copy.recv(1) != ACCEPTED:
            raise ConnectionRefusedError
        send(copy, current_folder)
        send(copy, payload)
    except OSError:
        copy.close()
        return None
    # From here the module may have run, so it is never tried again.
    return (copy.recv(1) or b"\x01")[0]


def send(peer: _socket.socket, data: bytes) -> None:
    peer.sendall(struct.pack("Q", len(data)) + data)


def receive(peer: _socket.socket) -> bytes:
    def exactly(size: int) -> bytes:
        data = b""
        while len(data) < size:
            if not (more := peer.recv(size - len(data))):
                raise ConnectionError
            data += more
        return data

    return exactly(struct.unpack("Q", exactly(8))[0])


class InCurrentPayload:
    """A loaded package's `__path__`. Each module brings an archive, and puts it first on `sys.path`."""

    def __init__(self, package: str) -> None:
        self.parts = package.split(".")

    def __getitem__(self, index: int) -> str:
        return [os.path.join(sys.path[0], *self.parts)][index]

    def __len__(self) -> int:
        return 1


def load_library(payload: bytes) -> bool:
    """Imports what every module needs from this one's archive. On failure, the module will say why."""
    import base64
    import tempfile

    for name in WRAPPER_IMPORTS:
        __import__(name)
    encoded = payload.rpartition(b"\nzip_data='")[2].partition(b"'")[0]
    try:
        with tempfile.NamedTemporaryFile(suffix=".zip") as archive:
            archive.write(base64.b64decode(encoded))
            archive.flush()
            sys.path.insert(0, archive.name)
            try:
                __import__(LIBRARY)
            finally:
                sys.path.remove(archive.name)
    except Exception:
        return False
    finally:
        tempfile.tempdir = None
        for name, module in list(sys.modules.items()):
            if name.partition(".")[0] == "ansible" and vars(module).get("__path__"):
                vars(module)["__path__"] = InCurrentPayload(name)
    return True


def listen(folder: str) -> _socket.socket | None:
    listener = _socket.socket(_socket.AF_UNIX)
    try:
        os.mkdir(folder, 0o700)
        listener.bind(folder + "/socket")
        listener.listen(64)
    except OSError:
        return None
    return listener


def detach(listener: _socket.socket) -> None:
    """rplay waits for the end of a command's output, so the copy may hold none of its files."""
    import gc

    os.setsid()
    os.chdir("/")
    nothing = os.open(os.devnull, os.O_RDWR)
    for stream in range(3):
        os.dup2(nothing, stream)
    os.closerange(3, listener.fileno())
    os.closerange(listener.fileno() + 1, 256)
    # Collecting these objects in every fork would copy all their pages.
    gc.freeze()


def await_client(listener: _socket.socket, folder: str, state: bytes, shell: int) -> _socket.socket:
    """The copy's loop. It returns only in a fork, with the client's streams as its own."""
    import select
    import shutil
    import signal

    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    try:
        while True:
            os.kill(shell, 0)
            if not select.select([listener], [], [], CHECK_SECONDS)[0]:
                continue
            client = _socket.socket(fileno=listener._accept()[0])  # type: ignore[attr-defined]
            streams = struct.unpack("3i", client.recvmsg(1, _socket.CMSG_SPACE(len(STREAMS)))[1][0][2])
            if receive(client) != state:
                raise ConnectionRefusedError
            is_fork = os.fork() == 0
            for number, stream in enumerate(streams):
                if is_fork:
                    os.dup2(stream, number)
                os.close(stream)
            if is_fork:
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                listener.close()
                return client
            client.close()
    except Exception:
        shutil.rmtree(folder, ignore_errors=True)
        os._exit(0)


def supervise(client: _socket.socket) -> bytes:
    """Reports the module's status, or ends it if its client is killed. Returns only in the module."""
    import importlib
    import select
    import signal
    import time

    client.sendall(ACCEPTED)
    folder, payload = receive(client), receive(client)
    ended, alarm = os.pipe()
    os.set_blocking(alarm, False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    signal.set_wakeup_fd(alarm)
    if (module := os.fork()) == 0:
        signal.set_wakeup_fd(-1)
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        os.close(ended)
        os.close(alarm)
        client.close()
        os.setsid()
        os.chdir(folder)
        importlib.invalidate_caches()
        time.tzset()
        return payload
    try:
        os.closerange(0, 3)
        while not (outcome := os.waitpid(module, os.WNOHANG))[0]:
            if client.fileno() in select.select([client.fileno(), ended], [], [])[0]:
                os.killpg(module, signal.SIGKILL)
            os.read(ended, 1)
        status = outcome[1]
        client.sendall(
            bytes([128 + os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)])
        )
    finally:
        os._exit(0)
