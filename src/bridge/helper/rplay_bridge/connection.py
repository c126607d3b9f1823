"""Ansible's own connection and become plugins, with the work on the host handed to rplay."""

from __future__ import annotations

import os
import shlex
from typing import Any

from ansible.errors import AnsibleError
from ansible.playbook.play_context import PlayContext
from ansible.plugins import loader as plugins
from ansible.plugins.action import ActionBase
from ansible.plugins.connection import ConnectionBase

from . import handover, host_python, link, trust
from .release import IS_OLDER

# How many connections a worker keeps for plain modules.
KEPT = 256

_kept: dict[str, ThroughRplay] = {}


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
    # As rplay has described the connection and the task.
    options: object = None
    environment: object = None

    def exec_command(
        self, cmd: str, in_data: bytes | None = None, sudoable: bool = True
    ) -> tuple[int, bytes, bytes]:
        if is_windows(self._shell):
            raise AnsibleError(f"the shell `{self._shell._load_name}` is not supported: it is for Windows")
        become, module_command = self.escalates and sudoable, self.module_command
        self.escalates, self.module_command = False, None
        stdin = os.fsencode(in_data) if in_data else None
        background = bool(module_command and self.in_background)
        if background and self._shell.tmpdir:
            cmd = f"{cmd}; rm -rf {shlex.quote(self._shell.tmpdir)}"
            self._shell.tmpdir = None

        def run(script: str, data: bytes | None) -> handover.Printed:
            status, stdout, stderr = link.ask(
                "run", script=script, stdin=data, become=become, background=background
            )
            return status, stdout, stderr

        is_python = stdin and handover.ARCHIVE_MARK in stdin and b"\0" not in stdin
        if (
            module_command
            and stdin
            and is_python
            and not background
            and (shell := link.ask("shell", become=become))
        ):
            resident = handover.Resident(self.options, shell, lambda script, data: run(as_task(script), data))
            return resident.run_module(module_command, self.environment, stdin)
        return run(cmd, stdin)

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


def load_connection(name: str, play_context: PlayContext) -> Any:
    """Ansible no longer uses `new_stdin`, but plugins still take it."""
    if IS_OLDER:
        return plugins.connection_loader.get(name, play_context, os.devnull)
    return plugins.connection_loader.get(name, play_context, new_stdin=None)


def kept_connection(call: dict[str, Any], play_context: PlayContext) -> ThroughRplay:
    """For Ansible's `normal` action, which changes no option. Reading them is half of its work."""
    key = ascii([call[field] for field in ("connection", "settings", "environment")])
    if key not in _kept and len(_kept) >= KEPT:
        _kept.clear()
    connection = _kept[key] = _kept.get(key) or open_connection(call, play_context)
    connection._play_context, connection._shell.tmpdir = play_context, None
    connection.escalates, connection.module_command = False, None
    connection.is_async = bool(call["keywords"]["async_val"])
    return connection


def open_connection(call: dict[str, Any], play_context: PlayContext) -> Any:
    options = call["connection"]
    plugin = "ssh" if options["ansible_connection"] == "ssh" else "local"
    connection = load_connection(plugin, play_context)
    real = type(connection)
    connection.__class__ = type(
        real.__name__, (ThroughRplay, real), {"transport": options["ansible_connection"]}
    )
    connection._connected = True
    connection.options, connection.environment = options, call["environment"]
    connection.set_options(var_options=options)
    # Releases before 2.19 do not ask `is_pipelining_enabled`.
    connection.set_option("pipelining", True)
    connection.is_async = bool(call["keywords"]["async_val"])
    connection._shell = chosen_shell(call, play_context) or connection._shell
    connection._shell.set_options(var_options=call["settings"])
    adapt_shell(connection, call["environment"])
    if options["ansible_become"]:
        connection.set_become_plugin(become_plugin(connection, options))
    return connection


def chosen_shell(call: dict[str, Any], play_context: PlayContext) -> Any:
    """The shell plugin that the host's variables or its connection plugin name, if actions are to see it."""
    name = call["settings"].get("ansible_shell_type")
    if not name and call["has_connection_plugin"]:
        plugin = load_connection(trust.unmarked(call["connection"]["ansible_connection"]), play_context)
        name = getattr(plugin, "_shell_type", None)
    if not name:
        return None
    shell = plugins.get_shell_plugin(trust.unmarked(name), play_context.executable)
    # rplay starts `sh` from a login shell such as csh, so commands are written for `sh`.
    return shell if shell.SHELL_FAMILY == "sh" or is_windows(shell) else None


def is_windows(shell: object) -> bool:
    return bool(getattr(shell, "_IS_WINDOWS", False))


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
