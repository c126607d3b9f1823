"""Ansible's `Task` and `PlayContext`, built from what rplay says of the task."""

from __future__ import annotations

import os
from typing import Any

from ansible.executor import module_common
from ansible.parsing.dataloader import DataLoader
from ansible.playbook.block import Block
from ansible.playbook.play import Play
from ansible.playbook.play_context import PlayContext
from ansible.playbook.role import Role
from ansible.playbook.task import Task

from . import link, trust
from .release import IS_OLDER

PLAY_CONTEXT_FIELDS = {
    "connection": "ansible_connection",
    "remote_addr": "ansible_host",
    "port": "ansible_port",
    "remote_user": "ansible_user",
    "password": "ansible_password",
    "private_key_file": "ansible_private_key_file",
    "become": "ansible_become",
    "become_method": "ansible_become_method",
    "become_user": "ansible_become_user",
}


def build_task(call: dict[str, Any], loader: DataLoader) -> Task:
    class BridgedTask(Task):
        """A class for each call, because a copy of a task keeps only its class and its keywords."""

        def get_search_path(self) -> list[str]:
            return list(call["search_path"])

        def get_path(self) -> str:
            return str(call["origin"])

    play = Play()
    play._action_groups = {}
    task = BridgedTask(block=Block(play=play), role=build_role(call["role_path"], play))
    task.set_loader(loader)
    options = call["connection"]
    keywords = call["keywords"] | {
        "environment": [call["environment"]] if call["environment"] else [],
        "action": trust.unmarked(call["keywords"]["action"]),
        "module_defaults": [],
        "connection": options["ansible_connection"],
        "become": options["ansible_become"],
        "become_user": options.get("ansible_become_user"),
    }
    for name, value in keywords.items():
        setattr(task, name, value)
    task._finalized = True
    return task


def leave_defaults_to_rplay() -> None:
    """`package`, `service` and the like ask for the `module_defaults` of the module that they run."""

    def defaults(action: str, *_: object) -> Any:
        return link.ask("defaults", module=str(action))

    if IS_OLDER:
        module_common.get_action_args_with_defaults = lambda action, args, *_, **__: defaults(action) | args
    else:
        module_common._get_action_arg_defaults = defaults


def build_role(path: str | None, play: Play) -> Role | None:
    if not path:
        return None
    role = Role(play=play)
    role._role_path = path
    role._role_name = os.path.basename(path)
    return role


def build_play_context(call: dict[str, Any]) -> PlayContext:
    play_context = PlayContext()
    for field, variable in PLAY_CONTEXT_FIELDS.items():
        setattr(play_context, field, call["connection"].get(variable))
    play_context.remote_addr = play_context.remote_addr or "127.0.0.1"
    for keyword in ("check_mode", "diff", "no_log"):
        setattr(play_context, keyword, call["keywords"][keyword])
    play_context.executable = call["settings"].get("ansible_shell_executable") or play_context.executable
    return play_context
