"""From ansible-core 2.19, a plugin runs inside an expression, where Ansible prepares its arguments."""

from typing import Any

from ansible._internal._templating._marker_behaviors import MarkerBehavior
from ansible.errors import AnsibleValueOmittedError
from ansible.template import AnsibleUndefined, Templar, trust_as_template

from . import wire

SYNTAX = {"filter": "rplay_input | {}", "test": "rplay_input is {}"}
ARGUMENTS = "(*rplay_arguments, **rplay_options)"


class KeepUndefined(MarkerBehavior):
    """Lets a lookup hand back the undefined terms that it was given."""

    def handle_marker(self, value: Any) -> object:
        if not isinstance(value, AnsibleUndefined):
            value.trip()
        return wire.Undefined(value._undefined_message)


def apply(templar: Templar, call: dict[str, Any]) -> list[object]:
    first, *rest = call["arguments"]
    expression = SYNTAX[call["type"]].format(call["name"]) + ARGUMENTS
    return evaluate(
        templar, expression, rplay_input=first, rplay_arguments=rest, rplay_options=call["options"]
    )


def lookup(templar: Templar, call: dict[str, Any]) -> list[object]:
    arguments = [call["name"], *call["arguments"]]
    if call["has_undefined"]:
        templar._engine = templar._engine.extend(marker_behavior=KeepUndefined())
    return evaluate(templar, "query" + ARGUMENTS, rplay_arguments=arguments, rplay_options=call["options"])


def evaluate(templar: Templar, expression: str, **values: object) -> list[object]:
    """The value in a list, which is empty for `omit`."""
    try:
        return [templar.evaluate_expression(trust_as_template(expression), local_variables=values)]
    except AnsibleValueOmittedError:
        return []
