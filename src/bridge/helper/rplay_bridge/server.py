"""The helper's first process: it loads Ansible once, then forks a worker for each connection."""

import contextlib
import faulthandler
import gc
import os
import select
import shutil
import signal
import socket
import sys
import traceback
from pathlib import Path
from typing import NoReturn

from . import runtime, wire, worker

FOLDER = Path(__file__).parent.parent


def main() -> None:
    """Standard output is a listening socket, so rplay can connect before Ansible has loaded."""
    os.setsid()
    faulthandler.enable()
    workers: set[int] = set()
    try:
        with socket.socket(fileno=os.dup(1)) as listener:
            os.dup2(2, 1)
            runtime.start(wire.read(sys.stdin.buffer))
            # Collecting was off while Ansible loaded. Visiting those objects would copy pages in each fork.
            gc.freeze()
            gc.enable()
            serve(listener, workers)
    finally:
        runtime.stop()
        for pid in workers:
            with contextlib.suppress(OSError):
                os.killpg(pid, signal.SIGKILL)
    shutil.rmtree(FOLDER, ignore_errors=True)
    # rplay is waiting, and an orderly end of the interpreter takes long.
    os._exit(0)


def serve(listener: socket.socket, workers: set[int]) -> None:
    """Returns when standard input ends, which is when rplay does, however it dies."""
    while sys.stdin not in select.select([sys.stdin, listener], [], [])[0]:
        workers -= {pid for pid in workers if os.waitpid(pid, os.WNOHANG)[0]}
        connection, _ = listener.accept()
        with connection:
            if pid := os.fork():
                workers.add(pid)
            else:
                listener.close()
                become_worker(connection)


def become_worker(connection: socket.socket) -> NoReturn:
    """A worker leads a process group, so that whatever it starts can be ended with it."""
    try:
        os.setsid()
        log = FOLDER / f"{os.getpid()}.log"
        with open(os.devnull, "rb") as nothing, open(log, "ab") as output:
            os.dup2(nothing.fileno(), 0)
            os.dup2(output.fileno(), 1)
            os.dup2(output.fileno(), 2)
        worker.serve(connection)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(0)
