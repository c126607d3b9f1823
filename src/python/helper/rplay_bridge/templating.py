"""Filters, tests and lookups. They run inside an expression, where Ansible prepares their arguments."""

import functools
from typing import Any

from ansible.errors import AnsibleValueOmittedError
from ansible.plugins import loader as plugins
from ansible.template import Templar, trust_as_template

from . import runtime, variables

LOADERS = {"filter": plugins.filter_loader, "test": plugins.test_loader, "lookup": plugins.lookup_loader}
SYNTAX = {"filter": "rplay_input | {}", "test": "rplay_input is {}"}
ARGUMENTS = "(*rplay_arguments, **rplay_options)"


def has(call: dict[str, Any]) -> str | None:
    """The plugin's full name after redirects, if it exists."""
    loader = LOADERS[call["type"]]
    if call["type"] == "lookup":
        found = loader.find_plugin_with_context(call["name"])
        return str(found.resolved_fqcn) if found.resolved else None
    try:
        plugin = loader.get(call["name"])
    except KeyError:
        return None
    return str(plugin.ansible_name) if plugin else None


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
