"""Filters, tests, lookups and stubs under the templating of ansible-core 2.18 and older."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from typing import Any

from ansible.errors import AnsibleError, AnsibleUndefinedVariable
from ansible.template import AnsibleUndefined, Templar
from ansible.template.vars import AnsibleJ2Vars
from jinja2 import Undefined, UndefinedError

from . import trust, variables

# As `scopes.rs` writes it.
STUB = re.compile(r"\{\{ lookup\('rplay_value', (\d+), (\d+)\) \}\}")


def keep_types_of_stubs() -> None:
    """These releases turn a template's value into text, and then guess at its type."""
    render = Templar.do_template

    def do_template(templar: Any, data: Any, *args: Any, **options: Any) -> Any:
        stub = STUB.fullmatch(data) if isinstance(data, str) else None
        if not stub:
            return render(templar, data, *args, **options)
        try:
            return variables.render(int(stub[1]), int(stub[2]), templar.available_variables)
        except AnsibleUndefinedVariable:
            if options.get("fail_on_undefined") is False:
                return data
            raise

    Templar.do_template = do_template


def apply(templar: Templar, call: dict[str, Any]) -> list[object]:
    """The arguments go straight to the function, so nothing renders them a second time."""
    environment = templar.environment
    template = environment.from_string("")
    context = template.new_context(AnsibleJ2Vars(templar, template.globals), shared=True)
    invoke = environment.call_filter if call["type"] == "filter" else environment.call_test

    def function(first: object, /, *rest: object, **options: object) -> object:
        return invoke(call["name"], first, rest, options, context=context)

    return evaluate(function, templar, call)


def lookup(templar: Templar, call: dict[str, Any]) -> list[object]:
    def function(*terms: object, **options: object) -> object:
        return templar._query_lookup(call["name"], *terms, **options)

    return evaluate(function, templar, call)


def evaluate(function: Callable[..., object], templar: Templar, call: dict[str, Any]) -> list[object]:
    """The value in a list, which is empty for `omit`."""
    arguments, options = resolved(call["arguments"], templar), resolved(call["options"], templar)
    try:
        value = function(*arguments, **options)
    except (AnsibleUndefinedVariable, UndefinedError) as error:
        raise AnsibleUndefinedVariable(str(error)) from None
    except Exception as error:
        # A plugin that did not expect an undefined argument fails in any way at all.
        require_defined(*arguments, *options.values())
        raise AnsibleError(f"The {call['type']} plugin '{call['name']}' failed") from error
    require_defined(value)
    return [] if trust.is_omit(value) else [value]


def resolved(value: Any, templar: Templar) -> Any:
    """With its value in place of each stub."""
    if isinstance(value, Mapping):
        return {key: resolved(item, templar) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return type(value)(resolved(item, templar) for item in value)
    if not isinstance(value, str) or not trust.is_trusted(value):
        return value
    try:
        return templar.template(value, fail_on_undefined=True)
    except AnsibleUndefinedVariable as error:
        return AnsibleUndefined(hint=error.message)


def require_defined(*values: object) -> None:
    for value in values:
        if isinstance(value, Undefined):
            raise AnsibleUndefinedVariable(value._undefined_message) from None
