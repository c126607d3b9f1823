"""Follows a run's events, and turns each into the arguments of a callback's method."""

from __future__ import annotations

import os
from typing import Any

from ansible import context
from ansible.executor.stats import AggregateStats
from ansible.inventory.group import Group
from ansible.inventory.host import Host
from ansible.inventory.manager import InventoryManager
from ansible.playbook import Playbook
from ansible.playbook.included_file import IncludedFile
from ansible.playbook.role_include import IncludeRole
from ansible.playbook.task import Task
from ansible.vars.hostvars import HostVars

from . import link, runtime
from .callback_objects import Result, build_play, build_task


class Variables:
    """As much of a variable manager as callbacks use. rplay is asked each time, since tasks set variables."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._inventory = run.inventory
        self._loader = run.loader
        self._hostvars = HostVars(run.inventory, self, run.loader)

    @property
    def extra_vars(self) -> dict[str, Any]:
        return dict(link.ask("variables"))

    _extra_vars = extra_vars

    def get_vars(
        self, play: Any = None, host: Any = None, task: Any = None, include_hostvars: bool = True, **_: object
    ) -> dict[str, Any]:
        variables: dict[str, Any] = link.ask(
            "variables",
            play=self._run.play_uuid,
            task=task and str(task._uuid),
            host=host and str(host.name),
        )
        if include_hostvars:
            variables["hostvars"] = self._hostvars
        return {**variables, "vars": variables}


class Files(dict[str, Any]):
    """A loader's cache, from whose keys ARA learns which files a play has. They were parsed by rplay."""

    def __init__(self) -> None:
        super().__init__()
        self.paths: dict[str, None] = {}

    def keys(self) -> Any:
        return self.paths.keys()


class Run:
    def __init__(self) -> None:
        self.loader = runtime.data_loader("")
        self.loader._FILE_CACHE = Files()
        sources = list(context.CLIARGS["inventory"])
        self.inventory = InventoryManager(self.loader, sources=sources, parse=False)
        self.variables = Variables(self)
        self.play: Any = None
        self.play_uuid: str | None = None
        self.tasks: dict[str, Task] = {}
        self.all_hosts: dict[str, Host] = {}

    def follow(self, event: dict[str, Any]) -> None:
        if "playbook" in event:
            self.loader.set_basedir(os.path.dirname(os.path.abspath(event["playbook"])))
        if "play" in event:
            self.fill_inventory(event["inventory"])
            self.loader._FILE_CACHE.paths.update(dict.fromkeys(event["play"]["files"]))
            self.play = build_play(event["play"], self.loader, self.variables)
            self.play_uuid = event["play"]["uuid"]
            self.tasks.clear()
        if "description" in event:
            self.tasks[event["task"]] = build_task(event["description"], self.play)

    def fill_inventory(self, sent: dict[str, Any]) -> None:
        """Adds to what is there, because callbacks tell hosts apart by their objects."""
        data = self.inventory._inventory
        for host in sent["hosts"]:
            data.hosts.setdefault(host["name"], self.host(host["name"])).vars = host["vars"]
        for group in sent["groups"]:
            data.groups.setdefault(group["name"], Group(group["name"])).vars = group["vars"]
        for group in sent["groups"]:
            for name in group["children"]:
                data.groups[group["name"]].add_child_group(data.groups[name])
            for name in group["hosts"]:
                data.groups[group["name"]].add_host(self.host(name))
        data._groups_dict_cache = {}
        self.inventory.clear_caches()

    def host(self, name: str) -> Host:
        """The implicit `localhost` is not in the inventory, nor is a host that this play has added."""
        if name not in self.all_hosts:
            self.all_hosts[name] = Host(name)
        return self.all_hosts[name]

    def arguments(self, event: dict[str, Any]) -> tuple[list[Any], dict[str, Any]]:
        """Those by position, and those by name."""
        method = event["method"]
        if "result" in event:
            result = Result(self.host(event["host"]), self.tasks[event["task"]], event["result"])
            options = {"ignore_errors": event["result"]["ignored"]} if method == "runner_on_failed" else {}
            return [result], options
        if method == "playbook_on_task_start":
            return [self.tasks[event["task"]]], {"is_conditional": False}
        return self.objects(method, event), {}

    def objects(self, method: str, event: dict[str, Any]) -> list[Any]:
        if method == "playbook_on_start":
            playbook = Playbook(self.loader)
            playbook._file_name = event["playbook"]
            playbook._basedir = self.loader.get_basedir()
            return [playbook]
        if method == "playbook_on_vars_prompt":
            return list(event["prompt"].values())
        if method == "playbook_on_play_start":
            return [self.play]
        if method == "playbook_on_handler_task_start":
            return [self.tasks[event["task"]]]
        if method == "runner_on_start":
            return [self.host(event["host"]), self.tasks[event["task"]]]
        if method == "playbook_on_notify":
            return [self.tasks[event["task"]], self.host(event["host"])]
        if method == "playbook_on_include":
            task = self.tasks[event["task"]]
            included = IncludedFile(event["name"], {}, event["vars"], task, isinstance(task, IncludeRole))
            included._hosts = [self.host(name) for name in event["hosts"]]
            return [included]
        if method == "playbook_on_stats":
            stats = AggregateStats()
            vars(stats).update(event["stats"])
            return [stats]
        return []
