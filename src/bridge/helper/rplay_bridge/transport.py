"""Connection plugins. rplay's requests to a host go through one as commands with an input."""

from __future__ import annotations

import os
import secrets
import shlex
import shutil
import tempfile
from pathlib import Path
from typing import Any

from ansible import constants
from ansible.errors import AnsibleConnectionFailure, AnsibleError
from ansible.playbook.play_context import PlayContext
from ansible.plugins import loader as plugins

from . import become, link, trust
from .connection import load_connection

LOADERS = {"connection": plugins.connection_loader, "become": plugins.become_loader}
# A plugin takes a command's input in one piece, so more than this goes as a file.
PIPED_LIMIT = 16 << 20


def variable_names(call: dict[str, Any]) -> list[str]:
    kind, name = trust.unmarked(call["type"]), call["name"]
    plugin = LOADERS[kind].get(name, class_only=True)
    if plugin is None:
        raise AnsibleError(f"the {kind} plugin `{name}` was not found")
    if getattr(plugin, "force_persistence", False):
        raise AnsibleError(f"the connection `{name}` is not supported: it is for network devices")
    if ".ps1" in getattr(plugin, "module_implementation_preferences", ()):
        raise AnsibleError(f"the connection `{name}` is not supported: it is for Windows")
    return sorted(set(constants.config.get_plugin_vars(kind, plugin._load_name)))


def serve(call: dict[str, Any]) -> None:
    """Runs commands until rplay has no more."""
    transport = Transport(call)
    try:
        request = link.ask("next")
        while request:
            request = link.ask("next", printed=transport.run(request))
    finally:
        transport.close()


class Transport:
    def __init__(self, call: dict[str, Any]) -> None:
        play_context = PlayContext()
        for field, value in call["keywords"].items():
            setattr(play_context, field, trust.unmarked(value))
        self.connection = load_connection(call["name"], play_context)
        keywords = {name: value for name, value in call["keywords"].items() if name != "remote_addr"}
        become.set_options(self.connection, {**call, "keywords": keywords})
        self.connection._shell.set_options()
        # On the host, once a command has needed it.
        self.folder: str | None = None

    def run(self, request: dict[str, Any]) -> tuple[bytes, bytes]:
        method = become.load(request["become"]) if request["become"] else None
        command, data, file = trust.unmarked([request["command"], request["input"], request["more_input"]])
        is_small = not file or os.path.getsize(file) <= PIPED_LIMIT
        if self.connection.has_pipelining and is_small and not (method and needs_terminal(method)):
            data += Path(file).read_bytes() if file else b""
            return self.execute(self.as_user(command, method), method, data)[1:]
        with tempfile.TemporaryDirectory(dir=constants.DEFAULT_LOCAL_TMP) as folder:
            local = Path(folder, "input")
            with local.open("wb") as whole, open(file or os.devnull, "rb") as more:
                whole.write(data)
                shutil.copyfileobj(more, whole)
            return self.run_with_files(command, method, local)

    def run_with_files(self, command: str, method: Any, local: Path) -> tuple[bytes, bytes]:
        """For a plugin that takes no input, or whose output passes through a terminal."""
        folder = self.remote_folder()
        self.connection.put_file(str(local), f"{folder}/in")
        streams = f"<{folder}/in >{folder}/out 2>{folder}/err"
        if method and become.option(method, "become_pass"):
            # The prompt has to reach the plugin, so the other user opens the files.
            user = become.option(method, "become_user") or "root"
            line = f"{share(folder, user)}; {self.as_user(f'{command} {streams}', method)}"
        else:
            line, method = f"{{ {self.as_user(command, method)}; }} {streams}", None
        before = f"(umask 77; : >{folder}/out; : >{folder}/err)"
        after = f"cd {folder} && {{ wc -c <out; cat out err; }} >reply; rm -f in out err"
        _, *said = self.execute(f"{before}; {line}; {after}", method)
        reply = local.with_name("reply")
        self.connection.fetch_file(f"{folder}/reply", str(reply))
        size, _, both = reply.read_bytes().partition(b"\n")
        stdout, stderr = both[: int(size)], both[int(size) :]
        return stdout, stderr if stdout else stderr + b"".join(said)

    def as_user(self, command: str, method: Any) -> str:
        return str(method.build_become_command(command, self.connection._shell)) if method else command

    def remote_folder(self) -> str:
        if self.folder is None:
            folder = f"/tmp/rplay-{secrets.token_hex(8)}"
            status, stdout, stderr = self.execute(f"mkdir -m 700 {folder}")
            if status:
                raise AnsibleConnectionFailure(
                    f"cannot make {folder}: {os.fsdecode(stderr + stdout).strip()}"
                )
            self.folder = folder
        return self.folder

    def execute(self, line: str, method: Any = None, data: bytes | None = None) -> tuple[int, bytes, bytes]:
        """The plugin answers the prompt of `method`, if it can."""
        self.connection.set_become_plugin(method)
        line = f"/bin/sh -c {shlex.quote(line)}" if self.connection.allow_executable else line
        status, stdout, stderr = self.connection.exec_command(line, in_data=data, sudoable=bool(method))
        return status or 0, as_bytes(stdout), as_bytes(stderr)

    def close(self) -> None:
        try:
            if self.folder:
                self.execute(f"rm -rf {self.folder}")
        finally:
            self.connection.close()


def needs_terminal(method: Any) -> bool:
    # `su` has said so itself only since 2.19.
    return bool(method.require_tty) or not getattr(method, "pipelining", method.name != "su")


def share(folder: str, user: str) -> str:
    """The command that lets a user at the files. Root needs none."""
    if user == "root":
        return ":"
    return f"setfacl -R -m {shlex.quote(f'u:{user}:rwX')} {folder} || chown -R {shlex.quote(user)} {folder}"


def as_bytes(output: Any) -> bytes:
    """A plugin gives bytes, text or a file."""
    output = output.read() if hasattr(output, "read") else output
    return os.fsencode(output or b"")
