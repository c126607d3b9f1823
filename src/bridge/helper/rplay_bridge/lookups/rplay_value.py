"""Renders one of the stubs that stand for rplay's templates."""

from collections.abc import Mapping
from typing import Any

from ansible.errors import AnsibleUndefinedVariable
from ansible.plugins.lookup import LookupBase
from ansible.template import AnsibleUndefined

from rplay_bridge.variables import render


class LookupModule(LookupBase):
    def run(self, terms: list[int], variables: Mapping[str, Any], **_options: object) -> list[object]:
        scope, stub = terms
        try:
            return [render(scope, stub, variables)]
        except AnsibleUndefinedVariable as error:
            return [AnsibleUndefined(hint=error.message)]
