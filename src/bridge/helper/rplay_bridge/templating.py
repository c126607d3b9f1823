"""Filters, tests and lookups. They run inside an expression, where Ansible prepares their arguments."""

import contextlib
import functools
from typing import Any

from ansible._internal._templating._marker_behaviors import MarkerBehavior
from ansible.errors import AnsibleError, AnsibleValueOmittedError
from ansible.plugins import loader as plugins
from ansible.template import AnsibleUndefined, Templar, trust_as_template

from . import runtime, variables, wire

LOADERS = {"filter": plugins.filter_loader, "test": plugins.test_loader, "lookup": plugins.lookup_loader}
SYNTAX = {"filter": "rplay_input | {}", "test": "rplay_input is {}"}
ARGUMENTS = "(*rplay_arguments, **rplay_options)"


class KeepUndefined(MarkerBehavior):
    """Lets a lookup hand back the undefined terms that it was given."""

    def handle_marker(self, value: Any) -> object:
        if not isinstance(value, AnsibleUndefined):
            value.trip()
        return wire.Undefined(value._undefined_message)


def has(call: dict[str, Any]) -> dict[str, object] | None:
    """Describes the plugin, if it exists."""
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
        return None
    except Exception as error:
        raise AnsibleError(f"The {kind} plugin '{name}' failed to load: {error}") from error
    return described(plugin) if plugin else None


def described(plugin: object) -> dict[str, object]:
    return {"takes_undefined": bool(getattr(plugin, "accept_args_markers", False))}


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
    first, *rest = call["arguments"]
    expression = SYNTAX[call["type"]].format(call["name"]) + ARGUMENTS
    return evaluate(
        templar, expression, rplay_input=first, rplay_arguments=rest, rplay_options=call["options"]
    )


def lookup(call: dict[str, Any]) -> list[object]:
    arguments = [call["name"], *call["arguments"]]
    templar = with_variables(call)
    if call["has_undefined"]:
        templar._engine = templar._engine.extend(marker_behavior=KeepUndefined())
    return evaluate(templar, "query" + ARGUMENTS, rplay_arguments=arguments, rplay_options=call["options"])


@functools.cache
def prepared(kind: str, name: str, playbook_dir: str, _folders: int) -> tuple[Templar, bool]:
    """A templar that compiles each expression once, and whether Jinja passes the plugin its context."""
    templar = Templar(runtime.data_loader(playbook_dir), {})
    engine = templar._engine
    engine._compile_expression = functools.cache(engine._compile_expression)
    passed = getattr(LOADERS[kind].get(name).j2_function, "jinja_pass_arg", None)
    return templar, passed is not None and passed.name == "context"


def with_variables(call: dict[str, Any]) -> Templar:
    loader = runtime.data_loader(call["playbook_dir"])
    return Templar(loader, variables.of_task(loader) | {"ansible_search_path": call["search_path"]})


def evaluate(templar: Templar, expression: str, **values: object) -> list[object]:
    """The value in a list, which is empty for `omit`."""
    try:
        return [templar.evaluate_expression(trust_as_template(expression), local_variables=values)]
    except AnsibleValueOmittedError:
        return []
