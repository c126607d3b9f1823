"""Runs on the host, in front of the first Python module.

Most of a module's time goes on compiling and importing Ansible's library. So the first module leaves
a copy of its process behind, with the library loaded, and later modules run in a fork of that copy.
The copy's folder keeps each module's archive, and whatever has been compiled from one.
The copy ends with rplay's shell, or as soon as a new interpreter would differ from it.
"""

from __future__ import annotations

import sys

# The current folder would come before the standard library.
sys.path[:] = [folder for folder in sys.path if folder]

import _socket  # noqa: E402
import os  # noqa: E402
import struct  # noqa: E402
from types import CodeType  # noqa: E402

STREAMS = struct.Struct("3i")
LIBRARY = "ansible.module_utils._internal._ansiballz._loader"
# What the script around each module imports, itself or by way of `runpy` and `zipfile`.
WRAPPER_IMPORTS = ("datetime", "encodings.cp437", "pkgutil", "shutil", "zipfile")
ACCEPTED = b"y"
CHECK_SECONDS = 0.2


def main(folder: str, fingerprint: bytes, shell: int) -> None:
    """Runs the module on standard input. `shell` is the process that the copy must not outlive."""
    (name, head, archive, tail), packages = sys.stdin.buffer.read().split(b"\0"), installed_packages()
    store = Store()
    store.compile_each_source_once()
    if load_library(archive) and (listener := listen(folder)) is not None:
        store.folder = folder
        store.put(name.decode(), archive)
        if os.fork() == 0:
            detach(listener)
            serve(listener, folder, (fingerprint, packages), shell)
            # This program comes first on standard input, and has no null byte.
            _, name, head, archive, tail = sys.stdin.buffer.read().split(b"\0")
            if archive:
                store.put(name.decode(), archive)
            run_and_exit(head + (archive or store.get(name.decode())) + tail)
        listener.close()
    run_and_exit(head + archive + tail)


class Store:
    """Files that pass from one module's process to the next. Without one, its work is done again."""

    folder = ""

    def get(self, name: str) -> bytes:
        try:
            with open(f"{self.folder}/{name}", "rb") as file:
                return file.read()
        except OSError:
            return b""

    def put(self, name: str, content: bytes) -> None:
        draft = f"{self.folder}/{name}.{os.getpid()}"
        try:
            with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
                file.write(content)
            os.rename(draft, f"{self.folder}/{name}")
        except OSError:
            pass

    def compile_each_source_once(self) -> None:
        """Python compiles a file from an archive twice for each import, and keeps nothing."""
        import _imp
        import hashlib
        import marshal
        import zipimport

        if (compile_source := vars(zipimport).get("_compile_source")) is None:
            return
        last: dict[tuple[str, bytes], CodeType] = {}

        def compiled(path: str, source: bytes, *more: object) -> CodeType:
            if (path, source) in last:
                return last[path, source]
            name = f"{hashlib.sha256(source).hexdigest()}.code"
            code: CodeType
            if self.folder and (kept := self.get(name)):
                code = marshal.loads(kept)
                vars(_imp)["_fix_co_filename"](code, path)
            else:
                code = compile_source(path, source, *more)
                if self.folder:
                    self.put(name, marshal.dumps(code))
            last.clear()
            return last.setdefault((path, source), code)

        vars(zipimport)["_compile_source"] = compiled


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


def installed_packages() -> object:
    """Installing a package changes a folder or a `.pth` file, or makes a folder that `site` looks for."""
    import site

    folders = [*sys.path, *site.getsitepackages(), site.getusersitepackages()]
    readable = [folder for folder in folders if os.access(f"{folder}/.", os.R_OK)]
    files = [f"{it}/{name}" for it in readable for name in sorted(os.listdir(it)) if name.endswith(".pth")]
    return [(path, os.path.exists(path) and os.stat(path).st_mtime_ns) for path in folders + files]


def receive(peer: _socket.socket) -> bytes:
    def exactly(size: int) -> bytes:
        data = b""
        while len(data) < size:
            if not (more := peer.recv(size - len(data))):
                raise ConnectionError
            data += more
        return data

    return exactly(int.from_bytes(exactly(8), "big"))


class InCurrentPayload:
    """A loaded package's `__path__`. Each module brings an archive, and puts it on `sys.path`."""

    archive = ""

    def __init__(self, package: str) -> None:
        self.parts = package.split(".")

    def __getitem__(self, index: int) -> str:
        # The module may put folders of its own in front, or take the archive off.
        if not InCurrentPayload.archive:
            InCurrentPayload.archive = next((it for it in sys.path if it.endswith("_payload.zip")), "")
        return [os.path.join(self.archive, *self.parts)][index]

    def __len__(self) -> int:
        return 1


def load_library(encoded: bytes) -> bool:
    """Imports what every module needs from this one's archive. On failure, the module will say why."""
    import base64
    import tempfile

    for name in WRAPPER_IMPORTS:
        __import__(name)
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


def serve(listener: _socket.socket, folder: str, state: object, shell: int) -> None:
    """The copy's loop. It returns only in a module's process. A shell runs one module at a time."""
    import importlib
    import select
    import shutil
    import signal
    import time

    ended, alarm = os.pipe()
    os.set_blocking(alarm, False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    signal.set_wakeup_fd(alarm, warn_on_full_buffer=False)
    try:
        while True:
            os.kill(shell, 0)
            if not select.select([listener], [], [], CHECK_SECONDS)[0]:
                continue
            client = _socket.socket(fileno=listener._accept()[0])  # type: ignore[attr-defined]
            streams = STREAMS.unpack(client.recvmsg(1, _socket.CMSG_SPACE(STREAMS.size))[1][0][2])
            if (receive(client), installed_packages()) != state:
                raise ConnectionRefusedError
            current_folder = receive(client)
            client.sendall(ACCEPTED)
            if (module := os.fork()) == 0:
                break
            for stream in streams:
                os.close(stream)
            supervise(module, client, ended)
            client.close()
    except Exception:
        shutil.rmtree(folder, ignore_errors=True)
        os._exit(0)
    os.setsid()
    signal.set_wakeup_fd(-1)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    listener.close()
    client.close()
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
    for file in (*streams, ended, alarm):
        os.close(file)
    os.chdir(current_folder)
    importlib.invalidate_caches()
    time.tzset()


def supervise(module: int, client: _socket.socket, ended: int) -> None:
    """Reports the module's status. If its client is killed, this ends the module, and then the copy."""
    import select
    import signal

    while not (outcome := os.waitpid(module, os.WNOHANG))[0]:
        if client.fileno() in select.select([client.fileno(), ended], [], [])[0]:
            # It may have yet to lead a group.
            os.kill(module, signal.SIGKILL)
            os.killpg(module, signal.SIGKILL)
            raise ConnectionError
        os.read(ended, 1)
    status = outcome[1]
    client.sendall(bytes([128 + os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)]))
