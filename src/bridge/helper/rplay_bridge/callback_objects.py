"""Ansible's plays, tasks and results, built from what rplay says of them."""

from __future__ import annotations

import copy
import functools
from typing import Any

from ansible.executor.task_result import TaskResult
from ansible.inventory.host import Host
from ansible.parsing.dataloader import DataLoader
from ansible.playbook.block import Block
from ansible.playbook.handler import Handler
from ansible.playbook.handler_task_include import HandlerTaskInclude
from ansible.playbook.loop_control import LoopControl
from ansible.playbook.play import Play
from ansible.playbook.role import Role
from ansible.playbook.role_include import IncludeRole
from ansible.playbook.task import Task
from ansible.playbook.task_include import TaskInclude

from . import link

try:
    from ansible.module_utils._internal._messages import ErrorSummary, Event
except ImportError:
    # Before ansible-core 2.19, a result has no object for its error.
    ErrorSummary = Event = None

NO_TRACEBACK = "(traceback unavailable)"

# A playbook may give these one value, and Ansible then makes it a list.
LISTS = ("changed_when", "collections", "environment", "failed_when", "listen", "notify", "serial", "until")


def fill(entry: Any, sent: dict[str, Any], keywords: dict[str, Any]) -> None:
    """The keywords include the inherited ones, so the entry is marked as having no need to look further."""
    for name, value in keywords.items():
        if name in LISTS and not isinstance(value, list):
            value = [value]
        setattr(entry, "async_val" if name == "async" else name, value)
    entry._squashed = entry._finalized = True
    entry.name = sent["name"]
    entry._uuid = sent["uuid"]
    entry.get_path = functools.partial(str, sent["path"])


def build_play(sent: dict[str, Any], loader: DataLoader, variables: object) -> Play:
    play = Play()
    play._loader = loader
    play._variable_manager = variables
    written = sent["keywords"].get("hosts")
    hosts = sent["pattern"].split(",") if isinstance(written, list) else [sent["pattern"]]
    fill(play, sent, {**sent["keywords"], "hosts": hosts, "check_mode": sent["check_mode"]})
    play.get_tasks = tasks_of_play
    return play


def tasks_of_play() -> list[list[Task]]:
    blocks: list[list[Task]] = []
    for block in link.ask("tasks"):
        blocks.append([Task() for _ in block])
        for task, sent in zip(blocks[-1], block):
            task.name, task.action = sent["name"] or "", sent["action"]
    return blocks


def build_task(sent: dict[str, Any], play: Play) -> Task:
    task = task_class(sent)(block=Block(play=play), role=sent["role"] and build_role(sent["role"], play))
    task._loader = play._loader
    task._variable_manager = play._variable_manager
    own = {name: sent[name] for name in ("action", "loop_with", "no_log", "check_mode", "diff")}
    keywords = {**sent["keywords"], **own, "args": sent["args"] or {}}
    if isinstance(options := keywords.pop("loop_control", None), dict):
        keywords["loop_control"] = LoopControl()
        for name, value in options.items():
            setattr(keywords["loop_control"], name, value)
    fill(task, sent, keywords)
    task._ds = {**({"name": task.name} if task.name else {}), task.action: task.args}
    if isinstance(task, IncludeRole):
        task._role_name = sent["title"].partition(" : ")[2]
    task._resolved_action = sent["resolved_action"]
    if not isinstance(getattr(Task, "resolved_action", None), property):
        task.resolved_action = sent["resolved_action"]
    return task


def task_class(sent: dict[str, Any]) -> Any:
    if sent["resolved_action"] == "ansible.builtin.include_role":
        return IncludeRole
    if sent["is_include"]:
        return HandlerTaskInclude if sent["is_handler"] else TaskInclude
    return Handler if sent["is_handler"] else Task


def build_role(sent: dict[str, Any], play: Play) -> Role:
    role = Role(play=play)
    role._role_name = sent["name"]
    role._role_collection = sent["collection"]
    role._role_path = sent["path"]
    return role


class Result(TaskResult):
    """Every release builds a result in its own way, so this has the attributes of them all by itself."""

    # These hide the properties of the base class.
    host = _host = task = _task = result = _result = exception = None  # type: Any
    # rplay shows these itself. The values have them too.
    warnings = deprecations = ()

    def __init__(self, host: Host, task: Task, sent: dict[str, Any]) -> None:
        self._sent = sent
        self.host = self._host = host
        self.task = self._task = as_run(task, host, sent)
        self.result = self._result = copy.deepcopy(sent["values"])
        if ErrorSummary is None:
            self.result.setdefault("_ansible_no_log", False)
            if self.result.get("exception") == NO_TRACEBACK:
                del self.result["exception"]
        elif sent["error"] is not None:
            self.exception = ErrorSummary(event=Event(msg=sent["error"]))

    @property
    def task_fields(self) -> Any:
        return self.task.dump_attrs()

    _task_fields = task_fields

    @property
    def task_name(self) -> str:
        return str(self.task.get_name())

    def is_changed(self) -> bool:
        return bool(self._sent["changed"])

    def is_skipped(self) -> bool:
        return bool(self._sent["status"] == "skipped")

    def is_failed(self) -> bool:
        return bool(self._sent["status"] == "failed")

    def is_unreachable(self) -> bool:
        return bool(self._sent["status"] == "unreachable")

    def clean_copy(self) -> Result:
        return Result(self.host, self.task, self._sent)


def as_run(task: Task, host: Host, sent: dict[str, Any]) -> Task:
    """A copy of the task, with what was rendered for this host."""
    task = copy.copy(task)
    task.no_log = sent["no_log"]
    if sent["no_log"]:
        task.args, task._ds = {}, {task.action: {}}
    elif sent["args"] is not None:
        task.args = sent["args"]
    if task.delegate_to is not None:
        task.delegate_to = sent["delegate"] or host.name
    if not isinstance(task.ignore_errors, bool):
        task.ignore_errors = sent["status"] == "failed" and sent["ignored"]
    return task
