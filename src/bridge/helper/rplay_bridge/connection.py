"""Ansible's own connection and become plugins, with the work on the host handed to rplay."""

from __future__ import annotations

import os
import secrets
import shlex
from pathlib import Path
from typing import Any

from ansible.playbook.play_context import PlayContext
from ansible.plugins import loader as plugins
from ansible.plugins.action import ActionBase
from ansible.plugins.connection import ConnectionBase

from . import host_python, link
from .release import IS_OLDER

# A Python module's archive follows this, in the script that Ansible wraps it in. Older releases have
# another script, which may have to run under Python 2, so their modules start cold.
PAYLOAD_MARK = b"\nzip_data='"
RESIDENT, CLIENT = (Path(__file__).with_name(it).read_text() for it in ("resident.py", "resident_client.py"))
# As in resident_client.py, which cannot be imported here: it changes `sys.path`.
NOT_TAKEN = 113
# Keeps other users of a host from guessing, and taking, the resident's folder.
TOKEN = secrets.token_hex(6)


class ThroughRplay(ConnectionBase):
    """Replaces the methods of a real plugin that do something, and leaves it its options."""

    # What Ansible has asked of the next command while putting it together.
    escalates = False
    module_command: str | None = None
    in_background = False
    # Whether the task has `async`. An action, as `gather_facts`, may also start jobs of its own.
    is_async = False
    # The last module's interpreter, quoted for the shell.
    interpreter = ""

    def exec_command(
        self, cmd: str, in_data: bytes | None = None, sudoable: bool = True
    ) -> tuple[int, bytes, bytes]:
        become, module_command = self.escalates and sudoable, self.module_command
        self.escalates, self.module_command = False, None
        stdin = os.fsencode(in_data) if in_data else None
        background = bool(module_command and self.in_background)
        if background and self._shell.tmpdir:
            cmd = f"{cmd}; rm -rf {shlex.quote(self._shell.tmpdir)}"
            self._shell.tmpdir = None
        elif module_command and not background and stdin and PAYLOAD_MARK in stdin:
            cmd, stdin = through_resident(module_command, stdin, become)
            cmd = as_task(cmd)
        status, stdout, stderr = link.ask(
            "run", script=cmd, stdin=stdin, become=become, background=background
        )
        return status, stdout, stderr

    def put_file(self, in_path: str | bytes, out_path: str | bytes) -> None:
        link.ask("put", source=os.fsdecode(in_path), destination=os.fsdecode(out_path))

    def fetch_file(self, in_path: str | bytes, out_path: str | bytes) -> None:
        link.ask("fetch", source=os.fsdecode(in_path), destination=os.fsdecode(out_path))

    def reset(self) -> None:
        link.ask("reset")

    def is_pipelining_enabled(self, wrap_async: bool = False) -> bool:
        return not wrap_async

    def _connect(self) -> ThroughRplay:
        return self

    def close(self) -> None:
        """The connection is rplay's to close."""


def as_task(command: str) -> str:
    """A module gets the task's PATH, without the host's folders that an action's own commands need."""
    return f"(PATH=${{RPLAY_TASK_PATH-$PATH}}; unset RPLAY_TASK_PATH; {command})"


def through_resident(command: str, payload: bytes, become: bool) -> tuple[str, bytes]:
    """The command and input that run a module by way of `resident.py`, unless that is switched off."""
    shell = link.ask("shell", become=become)
    if shell is None:
        return command, payload
    client = shlex.quote(f"{CLIENT}posix._exit(hand_over({shell}))")
    arguments = f"client['folder_of']({TOKEN!r}, {shell}), client['fingerprint'](), {shell}"
    program = f"{RESIDENT}client = {{}}\nexec({CLIENT!r}, client)\nmain({arguments})\n\0".encode()
    first = f"{command} -c 'import sys; exec(sys.stdin.buffer.read({len(program)})[:-1])'"
    script = f'{command} -S -c {client}; set -- $?; [ "$1" = {NOT_TAKEN} ] || exit "$1"; {first}'
    return script, TOKEN.encode() + program + payload


def load_connection(name: str, play_context: PlayContext) -> Any:
    """Ansible no longer uses `new_stdin`, but plugins still take it."""
    if IS_OLDER:
        return plugins.connection_loader.get(name, play_context, os.devnull)
    return plugins.connection_loader.get(name, play_context, new_stdin=None)


def open_connection(call: dict[str, Any], play_context: PlayContext) -> ConnectionBase:
    options = call["connection"]
    plugin = "ssh" if options["ansible_connection"] == "ssh" else "local"
    connection = load_connection(plugin, play_context)
    real = type(connection)
    connection.__class__ = type(
        real.__name__, (ThroughRplay, real), {"transport": options["ansible_connection"]}
    )
    connection._connected = True
    connection.set_options(var_options=options)
    # Releases before 2.19 do not ask `is_pipelining_enabled`.
    connection.set_option("pipelining", True)
    connection.is_async = bool(call["keywords"]["async_val"])
    connection._shell.set_options(var_options=call["settings"])
    adapt_shell(connection, call["environment"])
    if options["ansible_become"]:
        connection.set_become_plugin(become_plugin(connection, options))
    return connection


def become_plugin(connection: ThroughRplay, options: dict[str, Any]) -> Any:
    """Its options tell Ansible whom temporary files are for. rplay's shell does the becoming."""

    def escalate(command: str, _shell: object) -> str:
        connection.escalates = True
        return command

    become = plugins.become_loader.get("ansible.builtin.sudo")
    become.set_options(var_options=options)
    become.name = options["ansible_become_method"]
    become.build_become_command = escalate
    return become


def adapt_shell(connection: ThroughRplay, environment: dict[str, str]) -> None:
    env_prefix = connection._shell.env_prefix

    def other_variables(**variables: object) -> str:
        """rplay sets the task's environment itself, which keeps it out of the list of processes."""
        return str(
            env_prefix(**{name: value for name, value in variables.items() if environment.get(name) != value})
        )

    def module_command(variables: str, shebang: str | None, path: str, arg_path: str | None = None) -> str:
        """An interpreter may have arguments, as in `/usr/bin/env python3`."""
        interpreter = (shebang or "").removeprefix("#!")
        connection.interpreter = shlex.quote(interpreter)
        words = shlex.split(interpreter) + [file for file in (path, arg_path) if file]
        connection.module_command = f"{variables} {shlex.join(words)}"
        return as_task(connection.module_command)

    connection._shell.env_prefix = other_variables
    connection._shell.build_module_command = module_command


def leave_async_to_rplay() -> None:
    """A module runs as one of rplay's jobs, so that the built-in `async_status` knows it."""
    execute = ActionBase._execute_module

    def execute_module(action: Any, *args: Any, wrap_async: bool = False, **options: Any) -> Any:
        if not isinstance(action._connection, ThroughRplay):
            return execute(action, *args, wrap_async=wrap_async, **options)
        action._connection.in_background = is_ours = bool(wrap_async) and action._connection.is_async
        result = execute(action, *args, wrap_async=wrap_async and not is_ours, **options)
        host_python.explain(result, action._connection.interpreter)
        return result

    ActionBase._execute_module = execute_module
