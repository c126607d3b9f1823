"""Inventory and vars plugins."""

from __future__ import annotations

import os
from typing import Any

from ansible import constants
from ansible.errors import AnsibleError
from ansible.inventory.data import InventoryData
from ansible.inventory.group import Group
from ansible.inventory.host import Host
from ansible.plugins import loader as plugins
from ansible.utils.vars import combine_vars

from . import runtime, trust
from .release import IS_OLDER


def parse(call: dict[str, Any]) -> dict[str, object] | None:
    """The inventory after the plugin has read the source, or None if it declines."""
    plugin = plugins.inventory_loader.get(call["name"])
    if plugin is None:
        raise AnsibleError(f"the inventory plugin `{call['name']}` was not found")
    if not plugin.verify_file(call["source"]):
        return None
    inventory = rebuild(call)
    inventory.current_source = call["source"]
    inventory.processed_sources = [os.path.abspath(source) for source in call["sources"]]
    plugin.parse(inventory, runtime.data_loader(""), call["source"], cache=call["cache"])
    if hasattr(plugin, "_cache") and hasattr(plugin, "update_cache_if_changed"):
        plugin.update_cache_if_changed()
    known = {group["name"]: group["variables"] for group in call["groups"]}
    source = trust.Source(f"the inventory plugin `{call['name']}`", needs_file=True)
    return {
        "hosts": {
            name: news(host.vars, call["hosts"].get(name, {}), source)
            for name, host in inventory.hosts.items()
        },
        "groups": [describe(group, known.get(name, {}), source) for name, group in inventory.groups.items()],
    }


def rebuild(call: dict[str, Any]) -> InventoryData:
    inventory = InventoryData()
    for name, values in call["hosts"].items():
        inventory.add_host(name)
        inventory.hosts[name].vars = dict(values)
    for group in call["groups"]:
        inventory.add_group(group["name"])
        inventory.groups[group["name"]].vars = dict(group["variables"])
        if group["priority"] is not None:
            inventory.groups[group["name"]].set_priority(group["priority"])
    for group in call["groups"]:
        for child in group["children"]:
            inventory.add_child(group["name"], child)
        for host in group["hosts"]:
            inventory.add_host(host, group["name"])
    return inventory


def describe(group: Group, known: dict[str, Any], source: trust.Source) -> dict[str, object]:
    return {
        "name": group.name,
        "variables": news(group.vars, known, source),
        "hosts": [host.name for host in group.hosts],
        "children": [child.name for child in group.child_groups],
        "priority": group.priority,
    }


def news(values: dict[str, Any], known: dict[str, Any], source: trust.Source) -> dict[str, Any]:
    """Variables that come back unchanged would lose their place in their file."""
    return source.variables(
        {name: value for name, value in values.items() if name not in known or value is not known[name]}
    )


def variables(call: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """What the vars plugins give, split at the turn of `host_group_vars`, which is built in."""
    found: dict[str, dict[str, Any]] = {"below": {}, "above": {}}
    loader, rank = runtime.data_loader(call["folder"]), "below"
    for plugin in vars_plugins():
        if plugin.ansible_name == "ansible.builtin.host_group_vars":
            rank = "above"
        else:
            source = trust.Source(f"the vars plugin `{plugin.ansible_name}`", needs_file=False)
            given = source.variables(plugin.get_vars(loader, call["folder"], entities(call)))
            found[rank] = combine_vars(found[rank], given)
    return found


def vars_plugins() -> list[Any]:
    """A project's own run first and unasked, unless they say otherwise. Then come the enabled ones."""
    unasked = [plugin for plugin in plugins.vars_loader.all() if not has_to_be_enabled(plugin)]
    enabled = [plugins.vars_loader.get(name) for name in constants.VARIABLE_PLUGINS_ENABLED if name]
    return list({plugin.ansible_name: plugin for plugin in unasked + enabled if plugin}.values())


def has_to_be_enabled(plugin: Any) -> bool:
    older_name = IS_OLDER and getattr(plugin, "REQUIRES_WHITELIST", False)
    return bool(getattr(plugin, "REQUIRES_ENABLED", older_name))


def entities(call: dict[str, Any]) -> list[Any]:
    if "host" in call:
        host = Host(call["host"])
        host.vars = call["variables"]
        for name in ("all", *call["member_of"]):
            Group(name).add_host(host)
        return [host]
    groups = [Group(name) for name in call["groups"]]
    for group in groups:
        group.vars = call["groups"][group.name]
    return groups
