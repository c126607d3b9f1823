"""Sends a Python module to the host's resident process, without the archive if that has it already."""

from __future__ import annotations

import hashlib
import re
import secrets
import shlex
from collections.abc import Callable
from pathlib import Path

HERE = Path(__file__).parent
# A Python module's archive follows this, in the script that Ansible wraps it in. Older releases have
# another script, which may have to run under Python 2, so their modules start cold.
ARCHIVE_MARK = b"\nzip_data='"
RESIDENT = (HERE / "resident.py").read_text()
# The client is compiled for each task, and its prose takes time too.
CLIENT = re.sub(r'(?ms)^ *(""".*?"""|#[^\n]*)\n', "", (HERE / "resident_client.py").read_text())
# As in resident_client.py, which cannot be imported here: it changes `sys.path`.
NOT_TAKEN = 113
# Keeps other users of a host from guessing, and taking, the resident's folder.
TOKEN = secrets.token_hex(6)

Printed = tuple[int, bytes, bytes]


class Resident:
    """The one that belongs to a shell of rplay's. What it was sent is noted in a file, for all workers."""

    def __init__(self, machine: object, shell: int, run: Callable[[str, bytes], Printed]) -> None:
        self.shell, self.run = shell, run
        self.notes = HERE.parent / f"{digest(ascii((machine, shell)).encode())}.sent"

    def run_module(self, command: str, environment: object, payload: bytes) -> Printed:
        """`command` starts the interpreter. Another one, or another environment, means a new resident."""
        head, mark, rest = payload.rpartition(ARCHIVE_MARK)
        archive, quote, tail = rest.partition(b"'")
        state, name = digest(ascii((command, environment)).encode()), digest(archive)
        sent = self.notes.read_text().split() if self.notes.exists() else []

        def message(program: bytes, content: bytes) -> bytes:
            return TOKEN.encode() + b"\0".join([program, name.encode(), head + mark, content, quote + tail])

        if sent[:1] == [state] and name in sent:
            printed = self.run(self.client(command, name), message(b"", b""))
            if printed[0] != NOT_TAKEN:
                return printed
            sent = []
        self.notes.write_text(" ".join([*(sent if sent[:1] == [state] else [state]), name]))
        arguments = f"client['folder_of']({TOKEN!r}, {self.shell}), client['fingerprint'](), {self.shell}"
        program = f"{RESIDENT}client = {{}}\nexec({CLIENT!r}, client)\nmain({arguments})\n".encode()
        first = f"{command} -c 'import sys; exec(sys.stdin.buffer.read({len(program) + 1})[:-1])'"
        script = f'{self.client(command, "")}; set -- $?; [ "$1" = {NOT_TAKEN} ] || exit "$1"; {first}'
        return self.run(script, message(program, archive))

    def client(self, command: str, needed: str) -> str:
        return f"{command} -S -c " + shlex.quote(f"{CLIENT}posix._exit(hand_over({self.shell}, {needed!r}))")


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]
