"""Cache plugins, as the fact cache."""

from __future__ import annotations

from typing import Any

from ansible.errors import AnsibleError
from ansible.plugins import loader as plugins


def load(name: str) -> Any:
    """Anew for each call: a plugin remembers what it has read, and another worker may have written since."""
    plugin = plugins.cache_loader.get(name)
    if plugin is None:
        raise AnsibleError(f"the cache plugin `{name}` was not found")
    return plugin


def read(call: dict[str, Any]) -> Any:
    plugin = load(call["name"])
    try:
        return plugin.get(call["host"]) if plugin.contains(call["host"]) else None
    except KeyError:
        return None


def write(call: dict[str, Any]) -> None:
    plugin = load(call["name"])
    if call["facts"]:
        plugin.set(call["host"], call["facts"])
    elif plugin.contains(call["host"]):
        plugin.delete(call["host"])
