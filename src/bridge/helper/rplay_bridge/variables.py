"""rplay's variables in the form that plugins expect.

Plain values arrive as they are. A template arrives as a stub, which `lookups/rplay_value.py` hands
back to rplay if anything renders it. So variables stay lazy, and mean what they mean in a playbook.
"""

from __future__ import annotations

import copy
from collections.abc import Iterator, Mapping
from typing import Any

from ansible.inventory.host import Host
from ansible.parsing.dataloader import DataLoader
from ansible.vars.hostvars import HostVars

from . import link, trust, wire
from .release import IS_OLDER

TASK_SCOPE = 0
VIEWS = ("hostvars", "vars", "ansible_delegated_vars", "_task")

# The variables of each of the call's scopes as rplay sent them.
_sent: dict[int, dict[str, Any]] = {}


class Hosts:
    """As much of an inventory and of a variable manager as `hostvars` and most plugins use."""

    def __init__(self, names: list[str]) -> None:
        self.hosts = dict.fromkeys(names)
        self._fetched: dict[str, dict[str, Any] | None] = {}
        self._hostvars: HostVars | None = None

    def get_host(self, name: str) -> Host | None:
        return Host(name) if name in self.hosts or self._fetch(name) is not None else None

    def get_vars(self, host: Host, **_options: object) -> dict[str, Any]:
        return self._fetch(host.name) or {}

    def _fetch(self, name: str) -> dict[str, Any] | None:
        if name not in self._fetched:
            scope = link.ask("variables", host=str(name))
            self._fetched[name] = scope and _remember(scope) | {"hostvars": self._hostvars}
        return self._fetched[name]


class OlderHostVars(HostVars):
    """Lists the inventory's hosts, to which 2.18 would add an implicit `localhost`."""

    def __iter__(self) -> Iterator[str]:
        yield from self._inventory.hosts

    def __len__(self) -> int:
        return len(self._inventory.hosts)


def of_task(loader: DataLoader) -> dict[str, Any]:
    scope = link.ask("variables")
    _sent.clear()
    variables = _remember(scope)
    if IS_OLDER:
        variables.setdefault("omit", trust.OMIT)
    variables["vars"] = dict(variables)
    if scope["hosts"] is not None:
        hosts = Hosts(scope["hosts"])
        variables["hostvars"] = (OlderHostVars if IS_OLDER else HostVars)(hosts, hosts, loader)
    return variables


def of_delegate() -> dict[str, Any]:
    """Comes after `of_task`."""
    return _remember(link.ask("delegated_variables"))


def _remember(scope: dict[str, Any]) -> dict[str, Any]:
    _sent[scope["number"]] = scope["variables"]
    # A plugin may change a variable in place, which `changes` has to see.
    return {
        name: copy.copy(value) if type(value) in (dict, list) else value
        for name, value in scope["variables"].items()
    }


def render(scope: int, stub: int, variables: Mapping[str, Any]) -> Any:
    changed = {name: value for name, value in changes(scope, variables).items() if wire.carries(value)}
    # No value at all stands for `omit`.
    return (link.ask("render", stub=stub, variables=changed) or [trust.OMIT])[0]


def changes(scope: int, variables: Mapping[str, Any]) -> dict[str, Any]:
    """What a plugin has set on top of a scope's variables."""
    sent = _sent.get(scope, {})
    return {
        name: value
        for name, value in variables.items()
        if name not in VIEWS and (name not in sent or (value is not sent[name] and value != sent[name]))
    }
