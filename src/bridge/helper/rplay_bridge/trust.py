"""Which text may be a template, in the terms of the installed release.

From 2.19, only marked text may. In older releases any text may, unless it is marked unsafe. So for those,
all of rplay's data goes in marked unsafe, and only what has a mark of ours comes back as a template.
"""

from __future__ import annotations

import os
import secrets
from collections.abc import Mapping
from typing import Any

from ansible.parsing import vault
from ansible.utils.display import Display

from .release import IS_OLDER, VERSION

if IS_OLDER:
    from ansible.parsing.yaml.objects import AnsibleUnicode, AnsibleVaultEncryptedUnicode
    from ansible.utils.unsafe_proxy import AnsibleUnsafe, wrap_var
else:
    from ansible._internal._templating._utils import Omit
    from ansible.template import is_trusted_as_template, trust_as_template

# rplay keeps the vault's passwords. Ansible only has to believe that there is one.
SECRETS = [("default", vault.VaultSecret(b"kept by rplay"))]
OMIT: Any = wrap_var(f"__omit_place_holder__{secrets.token_hex(20)}") if IS_OLDER else Omit
TEMPLATE_STARTS = ("{{", "{%", "{#")


def trusted(text: str) -> Any:
    if not IS_OLDER:
        return trust_as_template(text)
    # Not a subclass, which Ansible's YAML writer would refuse. Text made from this one loses the mark.
    marked = AnsibleUnicode(text)
    marked.is_from_playbook = True
    return marked


def is_trusted(text: str) -> bool:
    return bool(getattr(text, "is_from_playbook", False) if IS_OLDER else is_trusted_as_template(text))


def inert(data: str | bytes) -> Any:
    return wrap_var(data) if IS_OLDER else data


def unmarked(value: Any) -> Any:
    """For names and paths. They go to code, such as `pathlib` and libyaml, that takes no subclass."""
    if isinstance(value, list):
        return [unmarked(item) for item in value]
    if isinstance(value, bytes):
        return bytes(memoryview(value))
    return str.__str__(value) if isinstance(value, str) else value


def is_omit(value: object) -> bool:
    """For older releases. Newer ones take `omit` out themselves."""
    return IS_OLDER and isinstance(value, str) and value == OMIT


def encrypted(ciphertext: str) -> Any:
    if not IS_OLDER:
        return vault.EncryptedString(ciphertext=ciphertext)
    value = AnsibleVaultEncryptedUnicode(ciphertext)
    value.vault = vault.VaultLib(SECRETS)
    return value


def ciphertext_of(value: Any) -> str | None:
    if IS_OLDER:
        return os.fsdecode(value._ciphertext) if isinstance(value, AnsibleVaultEncryptedUnicode) else None
    is_encrypted = isinstance(value, vault.EncryptedString)
    return str(vault.VaultHelper.get_ciphertext(value, with_tags=False)) if is_encrypted else None


class Source:
    """An inventory or vars plugin. Under an older release it has no way to say that a text is a template."""

    # `--compat 2.18` asks for that release's rule.
    trusts_unmarked = False

    def __init__(self, what: str, needs_file: bool) -> None:
        self.what = what
        # A vars plugin may decrypt a file of the project first. An inventory's other YAML is a server's.
        self.needs_file = needs_file

    def variables(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """Marks the text that Ansible's loader read as YAML."""
        return {name: self._marked(name, value) if IS_OLDER else value for name, value in values.items()}

    def _marked(self, name: str, value: Any) -> Any:
        if isinstance(value, Mapping):
            return {key: self._marked(name, item) for key, item in value.items()}
        if isinstance(value, (list, tuple)):
            return [self._marked(name, item) for item in value]
        if not isinstance(value, str) or isinstance(value, AnsibleUnsafe) or is_trusted(value):
            return value
        if self.trusts_unmarked or self._is_from_yaml(value):
            return trusted(value)
        if any(start in value for start in TEMPLATE_STARTS):
            Display().warning(
                f"{self.what} set `{name}` to text that stays as it is. "
                f"ansible-core {VERSION} would render it as a template, and so does `--compat 2.18`"
            )
        return value

    def _is_from_yaml(self, text: Any) -> bool:
        if not isinstance(text, AnsibleUnicode):
            return False
        return not self.needs_file or os.path.isfile(text.ansible_pos[0] or "")
