"""Filters, tests and lookups."""

from __future__ import annotations

import contextlib
import functools
from typing import Any

from ansible.errors import AnsibleError
from ansible.plugins import loader as plugins
from ansible.template import Templar

from . import loading, runtime, variables
from .release import IS_OLDER

if IS_OLDER:
    from . import older_templating as engine
else:
    from . import newer_templating as engine  # type: ignore[no-redef]

LOADERS = {"filter": plugins.filter_loader, "test": plugins.test_loader, "lookup": plugins.lookup_loader}


def has(call: dict[str, Any]) -> dict[str, object] | None:
    """Describes the plugin if it exists, or else the files that may have it and failed to load."""
    kind, name = call["type"], call["name"]
    if kind == "lookup":
        found, plugin = plugins.lookup_loader.find_plugin_with_context(name), None
        # Calling a lookup that cannot be loaded says why.
        with contextlib.suppress(Exception):
            plugin = plugins.lookup_loader.get(name, class_only=True)
        return described(plugin) if found.resolved else None
    try:
        plugin = LOADERS[kind].get(name)
    except KeyError:
        plugin = None
    except Exception as error:
        raise AnsibleError(f"The {kind} plugin '{name}' failed to load: {error}") from error
    if plugin:
        return described(plugin)
    failure = loading.failure(LOADERS[kind], name)
    return {"failure": failure} if failure else None


def described(plugin: object) -> dict[str, object]:
    # Older releases give every plugin what is undefined.
    return {"takes_undefined": IS_OLDER or bool(getattr(plugin, "accept_args_markers", False))}


def functions(call: dict[str, Any]) -> list[str]:
    """The full names of the filters or tests that are in no collection but ansible-core's own."""
    return sorted({str(plugin.ansible_name) for plugin in LOADERS[call["type"]].all()})


def apply(call: dict[str, Any]) -> list[object]:
    """Calls a filter or a test."""
    templar, needs_variables = prepared(
        call["type"], call["name"], call["playbook_dir"], len(runtime.folders)
    )
    if needs_variables:
        templar = with_variables(call)
    return engine.apply(templar, call)


def lookup(call: dict[str, Any]) -> list[object]:
    return engine.lookup(with_variables(call), call)


@functools.cache
def prepared(kind: str, name: str, playbook_dir: str, _folders: int) -> tuple[Templar, bool]:
    """A templar that compiles each expression once, and whether Jinja passes the plugin its context."""
    templar = Templar(runtime.data_loader(playbook_dir), variables={})
    if not IS_OLDER:
        templar._engine._compile_expression = functools.cache(templar._engine._compile_expression)
    passed = getattr(LOADERS[kind].get(name).j2_function, "jinja_pass_arg", None)
    return templar, passed is not None and passed.name == "context"


def with_variables(call: dict[str, Any]) -> Templar:
    loader = runtime.data_loader(call["playbook_dir"])
    return Templar(loader, variables=variables.of_task(loader) | {"ansible_search_path": call["search_path"]})
