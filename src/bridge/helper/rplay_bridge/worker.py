"""A worker answers one call at a time, until rplay hangs up."""

import os
import socket
import sys
from collections.abc import Callable
from typing import Any

from . import (
    actions,
    become,
    cache,
    callbacks,
    failures,
    inventory,
    link,
    messages,
    runtime,
    templating,
    transport,
    trust,
)
from .connection import leave_async_to_rplay
from .task import leave_defaults_to_rplay

# An exit status that a plugin which ends its process is unlikely to choose.
ANSWERED = 113

# The fields of a call that hold no variables.
NAMES_AND_PATHS = (
    "name",
    "folders",
    "folder",
    "playbook_dir",
    "search_path",
    "role_path",
    "source",
    "sources",
)

Handler = Callable[[dict[str, Any]], object]

HANDLERS: dict[str, Handler] = {
    "task": actions.run,
    "bypasses_host_loop": actions.bypasses_host_loop,
    "callback": callbacks.run,
    "has": templating.has,
    "functions": templating.functions,
    "apply": templating.apply,
    "lookup": templating.lookup,
    "inventory": inventory.parse,
    "vars": inventory.variables,
    "variable_names": transport.variable_names,
    "connection": transport.serve,
    "become_options": become.options,
    "become_command": become.command,
    "is_prompt": become.is_prompt,
    "read_cache": cache.read,
    "write_cache": cache.write,
}


def serve(connection: socket.socket) -> None:
    link.attach(connection)
    messages.forward()
    leave_async_to_rplay()
    leave_defaults_to_rplay()
    while True:
        try:
            link.tell("ready", pid=os.getpid())
            call = link.receive()
        except (EOFError, OSError):
            return
        call.update({field: trust.unmarked(call[field]) for field in NAMES_AND_PATHS if field in call})
        runtime.add_folders(call["folders"])
        if call["kind"] == "task" and actions.has_own_plugin(call):
            answer_in_a_copy(call)
        else:
            answer(call)


def answer(call: dict[str, Any]) -> None:
    try:
        value = HANDLERS[call["kind"]](call)
        flush()
        link.tell("done", value=value)
    except (Exception, SystemExit) as error:
        flush()
        link.tell("failed", **failures.describe(error, of_task=call["kind"] == "task"))


def answer_in_a_copy(call: dict[str, Any]) -> None:
    """Action plugins count on a process of their own, and change its folder or environment."""
    if pid := os.fork():
        if os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) != ANSWERED:
            os._exit(1)
    else:
        answer(call)
        os._exit(ANSWERED)


def flush() -> None:
    for stream in (sys.__stdout__, sys.__stderr__):
        if stream and not stream.closed:
            stream.flush()
