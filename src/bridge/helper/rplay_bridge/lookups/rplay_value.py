"""Renders one of the stubs that stand for rplay's templates."""

from collections.abc import Mapping
from typing import Any

from ansible._internal._templating._utils import Omit
from ansible.errors import AnsibleUndefinedVariable
from ansible.plugins.lookup import LookupBase
from ansible.template import AnsibleUndefined

from rplay_bridge import link, wire
from rplay_bridge.variables import changes


class LookupModule(LookupBase):
    def run(self, terms: list[int], variables: Mapping[str, Any], **_options: object) -> list[object]:
        scope, stub = terms
        changed = {name: value for name, value in changes(scope, variables).items() if wire.carries(value)}
        try:
            # No value at all stands for `omit`.
            return link.ask("render", stub=stub, variables=changed) or [Omit]
        except AnsibleUndefinedVariable as error:
            return [AnsibleUndefined(hint=error.message)]
