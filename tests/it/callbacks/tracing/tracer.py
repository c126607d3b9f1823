"""Writes each call, with what its arguments say, to the file `trace`."""

import json
from pathlib import Path

from ansible import context
from ansible.executor.stats import AggregateStats
from ansible.executor.task_result import TaskResult
from ansible.inventory.host import Host
from ansible.playbook import Playbook
from ansible.playbook.included_file import IncludedFile
from ansible.playbook.play import Play
from ansible.playbook.task import Task
from ansible.plugins.callback import CallbackBase
from steady import steady, without_repeats

# Ansible's action plugins add these to a task's arguments.
ADDED = ("_ansible_", "_uses_shell")
TASK_FIELDS = ("name", "action", "resolved_action", "loop_with", "delegate_to", "no_log", "check_mode", "tags")


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "notification"
    CALLBACK_NAME = "tracer"

    def __init__(self):
        super().__init__()
        self.lines = []
        self.numbers = {}
        self.play = None

    def number(self, entry):
        return self.numbers.setdefault(entry._uuid, len(self.numbers))

    def of_task(self, task):
        if task.action == "async_status":
            return "a poll"
        seen = {field: getattr(task, field) for field in TASK_FIELDS}
        if not task.no_log:
            seen["args"] = {key: value for key, value in task.args.items() if not key.startswith(ADDED)}
            seen["loop"] = task.loop
        role = task._role and [task._role.get_name(), task._role._role_path]
        return [type(task).__name__, self.number(task), task.get_name(), task.get_path(), role, task.when, seen]

    def of_host(self, host):
        variables = self.play.get_variable_manager().get_vars(play=self.play, host=host)
        known = [variables.get(name) for name in ("inventory_hostname", "colour", "learnt", "count", "given")]
        groups = sorted(group.name for group in host.get_groups())
        return [host.name, self.number(host), host.vars.get("colour"), groups, known]

    def describe(self, thing):
        if isinstance(thing, TaskResult):
            flags = [thing.is_changed(), thing.is_failed(), thing.is_skipped(), thing.is_unreachable()]
            return [thing._host.name, self.of_task(thing._task), flags, steady(thing._result)]
        if isinstance(thing, Task):
            return self.of_task(thing)
        if isinstance(thing, Host):
            return self.of_host(thing)
        if isinstance(thing, Play):
            self.play = thing
            fields = [thing.get_name(), thing.hosts, thing.strategy, thing.serial, thing.get_path()]
            manager = thing.get_variable_manager()
            batch = manager.get_vars(play=thing)["vars"]["ansible_play_batch"]
            tasks = [[task.action for task in block] for block in thing.get_tasks()]
            return [self.number(thing), fields, manager.extra_vars, list(batch), tasks]
        if isinstance(thing, Playbook):
            flags = [context.CLIARGS[flag] for flag in ("args", "diff", "check", "tags", "inventory")]
            return [thing._file_name, thing._basedir, flags]
        if isinstance(thing, IncludedFile):
            return [repr(thing), self.number(thing._task), thing._is_role]
        if isinstance(thing, AggregateStats):
            return [{host: thing.summarize(host) for host in thing.processed}, thing.custom]
        return thing


def tracing(name):
    def method(self, *args, **options):
        self.lines.append(json.dumps([name, [self.describe(thing) for thing in args], options], sort_keys=True))
        Path("trace").write_text("\n".join(without_repeats(self.lines)) + "\n")

    return method


for name in dir(CallbackBase):
    if name.startswith("v2_") and name != "v2_on_any":
        setattr(CallbackModule, name, tracing(name))
