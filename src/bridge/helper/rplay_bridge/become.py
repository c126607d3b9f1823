"""Become plugins. They put a command together, and recognise its prompt."""

from __future__ import annotations

from typing import Any

from ansible.errors import AnsibleError
from ansible.plugins import loader as plugins

from . import trust


def load(described: dict[str, Any]) -> Any:
    plugin = plugins.become_loader.get(trust.unmarked(described["name"]))
    if plugin is None:
        raise AnsibleError(f"the become plugin `{described['name']}` was not found")
    set_options(plugin, described)
    return plugin


def set_options(plugin: Any, described: dict[str, Any]) -> None:
    keywords = {name: value for name, value in described["keywords"].items() if value is not None}
    plugin.set_options(task_keys=keywords, var_options=described["variables"])


def option(plugin: Any, name: str) -> str:
    """A plugin need not have the usual options."""
    return str(plugin.get_option(name) or "") if plugin.has_option(name) else ""


def options(call: dict[str, Any]) -> dict[str, str]:
    plugin = load(call)
    return {"user": option(plugin, "become_user"), "password": option(plugin, "become_pass")}


def command(call: dict[str, Any]) -> dict[str, object]:
    plugin = load(call)
    line = plugin.build_become_command(call["command"], plugins.get_shell_plugin(executable="/bin/sh"))
    return {"line": line, "prompt": plugin.prompt, "needs_terminal": bool(plugin.require_tty)}


def is_prompt(call: dict[str, Any]) -> bool:
    plugin = load(call)
    plugin.prompt = call["prompt"]
    return bool(plugin.check_password_prompt(trust.unmarked(call["output"])))
