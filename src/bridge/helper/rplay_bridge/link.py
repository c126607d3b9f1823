"""A worker's connection to rplay."""

from __future__ import annotations

import socket
import threading
from typing import Any, BinaryIO, cast

from ansible.errors import AnsibleConnectionFailure, AnsibleError, AnsibleUndefinedVariable

from . import wire

FAILURES = {"unreachable": AnsibleConnectionFailure, "undefined": AnsibleUndefinedVariable}

# rplay still has this error with its place, and reports that one if the plugin passes it on.
last_failure: BaseException | None = None

_stream: BinaryIO
# Some plugins work in threads, which must not mix up their messages.
_lock = threading.RLock()


def attach(connection: socket.socket) -> None:
    global _stream
    _stream = cast(BinaryIO, connection.makefile("rwb"))


def receive() -> dict[str, Any]:
    return cast(dict[str, Any], wire.read(_stream))


def tell(kind: str, /, **fields: object) -> None:
    """Sends a message that gets no answer."""
    with _lock:
        wire.write(_stream, {"kind": kind, **fields})


def ask(kind: str, /, **fields: object) -> Any:
    """Has rplay do something in the middle of a call."""
    with _lock:
        tell(kind, **fields)
        answer = receive()
    if "error" in answer:
        global last_failure
        last_failure = FAILURES.get(answer["cause"], AnsibleError)(answer["error"])
        raise last_failure
    return answer["value"]
