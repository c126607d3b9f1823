"""Runs one task through its action plugin. A plain module has Ansible's `normal` action."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Iterator
from typing import Any

from ansible.errors import AnsibleAction, AnsibleActionFail, AnsibleActionSkip, AnsibleError
from ansible.parsing.dataloader import DataLoader
from ansible.parsing.mod_args import RAW_PARAM_MODULES
from ansible.playbook.task import Task
from ansible.plugins import loader as plugins
from ansible.template import Templar
from ansible.utils.display import Display

from . import deprecated_values, failures, runtime, trust, variables
from .connection import kept_connection, open_connection
from .release import IS_OLDER
from .task import build_play_context, build_task

if not IS_OLDER:
    from ansible._internal import _task as internal

NORMAL = "ansible.legacy.normal"
UNEXPLAINED = "Action failed: Unknown error."
DISCOVERED = "discovered_interpreter_python"

# ansible-core 2.21 rebuilt how a task's result is recorded.
HAS_PENDING_CHANGES = not IS_OLDER and hasattr(internal, "PendingChanges")
Change = dict[str, object]


class InventoryChanges:
    """Takes the calls of an action's `add_host` and `add_group`, for rplay to apply."""

    def __init__(self, changes: list[Change]) -> None:
        self.changes = changes

    def add_host(self, host: Any) -> bool:
        groups = host.parent_group_names
        self.changes.append(
            {"kind": "host", "name": host.host_name, "groups": groups, "variables": host.host_vars}
        )
        return True

    def add_group(self, _member: str, group: Any) -> bool:
        self.changes.append({"kind": "group", "name": group.group_name, "groups": group.parent_group_names})
        return True


def has_own_plugin(call: dict[str, Any]) -> bool:
    """Loads the plugin too, so that later tasks find it ready. `run` reports any failure."""
    with contextlib.suppress(Exception, SystemExit):
        name = plugin_name(call["keywords"])
        plugins.action_loader.get(name, class_only=True, collection_list=call["keywords"]["collections"])
        return name != NORMAL
    return True


def bypasses_host_loop(call: dict[str, Any]) -> bool:
    action = plugins.action_loader.get(call["name"], class_only=True, collection_list=call["collections"])
    return bool(getattr(action, "BYPASS_HOST_LOOP", False))


def plugin_name(keywords: dict[str, Any]) -> str:
    name, collections = trust.unmarked([keywords["action"], keywords["collections"]])
    module = plugins.module_loader.find_plugin_with_context(name, collection_list=collections)
    if module.resolved and module.action_plugin:
        return str(module.action_plugin)
    return str(name) if plugins.action_loader.has_plugin(name, collection_list=collections) else NORMAL


def run(call: dict[str, Any]) -> dict[str, object]:
    name = plugin_name(call["keywords"])
    loader = runtime.data_loader(call["playbook_dir"])
    task, play_context = build_task(call, loader), build_play_context(call)
    task_vars, target_vars = gather_variables(call, loader, everything=name != NORMAL)
    action = plugins.action_loader.get(
        name,
        task=task,
        connection=(kept_connection if name == NORMAL else open_connection)(call, play_context),
        play_context=play_context,
        loader=loader,
        templar=Templar(loader, variables=task_vars),
        shared_loader_obj=plugins,
        collection_list=task.collections,
    )
    if action is None:
        raise AnsibleError(f"the action plugin `{name}` was not found")
    takes_raw_params = getattr(action, "supports_raw_params", False) or task.action in RAW_PARAM_MODULES
    if "_raw_params" in task.args and not takes_raw_params:
        raise AnsibleError(f"`{task.action}` does not support raw params, only `key=value` words")
    with task_context(task, task_vars, call["host"]) as changes:
        try:
            result, raised = checked(action.run(task_vars=task_vars)), False
        except AnsibleAction as ending:
            result, raised = result_of(ending), True
        finally:
            action.cleanup()
            loader.cleanup_all_tmp_files()
    if not HAS_PENDING_CHANGES:
        changes += changes_in(result)
    interpreter = target_vars["ansible_facts"].get(DISCOVERED)
    return {
        "result": result,
        "raised": raised,
        "interpreter": interpreter,
        "changes": changes,
        "deprecated": list(deprecated_values.find(result)),
    }


def changes_in(result: dict[str, Any]) -> Iterator[Change]:
    """Before 2.21, an action changes the inventory through its result."""
    if host := result.get("add_host"):
        groups, values = host.get("groups", []), host.get("host_vars", {})
        yield {"kind": "host", "name": host["host_name"], "groups": groups, "variables": values}
    elif group := result.get("add_group"):
        yield {"kind": "group", "name": group, "groups": result.get("parent_groups", [])}


def gather_variables(call: dict[str, Any], loader: DataLoader, everything: bool) -> tuple[Any, Any]:
    """The task's variables, and those of the machine that it acts on."""
    delegate = call["keywords"]["delegate_to"]
    task_vars = variables.of_task(loader) if everything else {}
    task_vars.setdefault("inventory_hostname", call["host"])
    task_vars.setdefault("ansible_facts", {})
    task_vars.update(ansible_playbook_python=sys.executable, ansible_search_path=call["search_path"])
    task_vars["ansible_inject_invocation"] = call["shows_invocation"]
    target_vars = task_vars
    if delegate:
        target_vars = variables.of_delegate() if everything else {"inventory_hostname": delegate}
        task_vars["ansible_delegated_vars"] = {delegate: target_vars}
    target_vars.update(call["settings"])
    target_vars.update({name: value for name, value in call["connection"].items() if "password" not in name})
    # Only rplay's own record of discovery counts: a host's facts do not choose what runs on it.
    facts = {
        name: value for name, value in target_vars.get("ansible_facts", {}).items() if name != DISCOVERED
    }
    target_vars["ansible_facts"] = facts | ({DISCOVERED: call["interpreter"]} if call["interpreter"] else {})
    return task_vars, target_vars


def result_of(ending: AnsibleAction) -> dict[str, Any]:
    if isinstance(ending, AnsibleActionSkip):
        return {**ending.result, "skipped": True, "msg": ending.message}
    if isinstance(ending, AnsibleActionFail):
        trace = {"exception": failures.trace(ending)} if Display().verbosity >= 3 else {}
        return {**ending.result, "failed": True, "msg": failures.summary(ending), **trace}
    return dict(ending.result)


def checked(returned: object) -> dict[str, Any]:
    result = returned or {}
    if not isinstance(result, dict):
        raise AnsibleError(f"the action plugin returned {type(result).__name__}, where a dict is needed")
    if result.get("failed", result.get("rc")):
        # A module that crashes gives its message only inside this object.
        event = getattr(result.get("exception"), "event", None)
        result.setdefault("msg", "Task failed: " + (f"Module failed: {event.msg}" if event else UNEXPLAINED))
    return result


@contextlib.contextmanager
def task_context(task: Task, task_vars: dict[str, Any], host: str) -> Iterator[list[Change]]:
    """Ansible's record of the running task. From 2.21 it takes an action's changes, which this yields."""
    changes: list[Change] = []
    if not HAS_PENDING_CHANGES:
        with contextlib.nullcontext() if IS_OLDER else internal.TaskContext(task):
            yield changes
        return
    with internal.TaskContext.create(task, task_vars, host) as context:
        context.pending_changes = internal.PendingChanges()
        context.inventory_rpc_client = InventoryChanges(changes)
        yield changes
        layers = context.pending_changes.register_host_variables
        changes.extend({"kind": layer.name, "variables": values} for layer, values in layers.items())
