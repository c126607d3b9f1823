"""Sets Ansible up as `ansible-playbook` would have."""

from __future__ import annotations

import os
import shutil
import sys
from pathlib import Path
from typing import Any

from ansible import constants, context
from ansible.module_utils.common.collections import ImmutableDict
from ansible.parsing import vault
from ansible.parsing.dataloader import DataLoader
from ansible.plugins import loader as plugins
from ansible.utils.display import Display

from . import link, loading, trust
from .release import IS_OLDER, MINOR
from .trust import SECRETS

# What nearly every task needs, loaded before any worker is forked.
COMMON_PLUGINS = [
    (plugins.action_loader, "ansible.legacy.normal"),
    (plugins.connection_loader, "ssh"),
    (plugins.connection_loader, "local"),
    (plugins.shell_loader, "sh"),
]

folders: list[str] = []


def start(settings: dict[str, Any]) -> None:
    Display().verbosity = settings["verbosity"]
    if settings["tracebacks"]:
        os.environ.setdefault("ANSIBLE_DISPLAY_TRACEBACK", "error")
    context.CLIARGS = ImmutableDict({flag: settings[flag] for flag in ("verbosity", "timeout", "extra_vars")})
    trust.Source.trusts_unmarked = settings["compat"]
    loading.watch()
    find_collections(trust.unmarked(settings["collections"]))
    plugins.module_loader.config = trust.unmarked(settings["library"])
    plugins.lookup_loader.add_directory(str(Path(__file__).with_name("lookups")))
    if IS_OLDER:
        from .older_templating import keep_types_of_stubs

        keep_types_of_stubs()
    else:
        vault.VaultSecretsContext.initialize(vault.VaultSecretsContext(SECRETS))
    vault.VaultLib.decrypt_and_get_vault_id = decrypt
    for loader, name in COMMON_PLUGINS:
        loader.get(name, class_only=True)


def find_collections(folders: list[str]) -> None:
    if MINOR >= 15:
        plugins.init_plugin_loader(folders)
        return
    # 2.14 has set up its search on being imported, with the configured folders only.
    plugins._AnsibleCollectionFinder(folders, constants.COLLECTIONS_SCAN_SYS_PATH)._install()
    for name in [name for name in sys.modules if name.partition(".")[0] == "ansible_collections"]:
        del sys.modules[name]


def stop() -> None:
    shutil.rmtree(constants.DEFAULT_LOCAL_TMP, ignore_errors=True)


def decrypt(
    _library: object, ciphertext: str | bytes, *_: object, **_place: object
) -> tuple[bytes, str, object]:
    return trust.unmarked(link.ask("decrypt", data=os.fsdecode(ciphertext))), *SECRETS[0]


def add_folders(known: list[str]) -> None:
    """Catches up with the playbooks and roles that rplay has loaded."""
    for folder in known[len(folders) :]:
        plugins.add_all_plugin_dirs(folder)
        folders.append(folder)


def data_loader(playbook_dir: str) -> DataLoader:
    loader = DataLoader()
    loader.set_basedir(playbook_dir or os.getcwd())
    loader.set_vault_secrets(SECRETS)
    return loader
