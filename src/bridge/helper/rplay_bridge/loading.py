"""Watches Ansible load the files of plugins. It skips a file of filters that fails, and forgets why."""

from __future__ import annotations

import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ansible.plugins.loader import PluginLoader
from ansible.utils.collection_loader import AnsibleCollectionRef
from ansible.utils.display import Display

from . import failures
from .old_imports import STAND_INS, Modules, restore_collections

# Each file's module, or what it raised, by the kind of plugin and the path.
_loaded: dict[tuple[str, str], object] = {}


def watch() -> None:
    restore_collections()
    load = PluginLoader._load_module_source

    def load_module_source(loader: Any, *args: Any, **options: Any) -> Any:
        path = str(options.get("path") or args[-1])
        try:
            module = with_stand_ins(lambda: load(loader, *args, **options), path)
        except Exception as error:
            _loaded[loader.type, path] = error
            raise
        _loaded.setdefault((loader.type, path), module)
        return module

    PluginLoader._load_module_source = load_module_source


def with_stand_ins(load: Callable[[], Any], path: str) -> Any:
    """They last only while this file loads. A library that finds one would expect all of the real thing."""
    lent: Modules = {}
    try:
        while True:
            try:
                module = load()
                break
            except ModuleNotFoundError as error:
                name = error.name or ""
                importer = traceback.extract_tb(error.__traceback__)[-1].filename
                if name not in STAND_INS or name in lent or importer != path:
                    raise
                lent.update(STAND_INS[name]())
                sys.modules.update(lent)
    finally:
        for name in lent:
            sys.modules.pop(name, None)
    if lent:
        names = ", ".join(f"`{name}`" for name in lent if name in STAND_INS)
        Display().warning(f"{path} imports {names}, which this Python lacks, so it gets a stand-in")
    return module


def failure(loader: Any, name: str) -> str | None:
    """Why a filter or a test that was not found may be missing: a file that could have had it is broken."""
    reference = AnsibleCollectionRef.try_parse_fqcr(name.removeprefix("ansible.legacy."), loader.type)
    reasons = []
    for (kind, path), outcome in list(_loaded.items()):
        if kind != loader.type or collection_of(path) != (reference.collection if reference else None):
            continue
        if error := outcome if isinstance(outcome, Exception) else failure_to_list(outcome, loader):
            reasons.append(
                f"{place_of(error, path)} failed to load: {failures.summary(error, with_types=True)}"
            )
    return "\n".join(reasons) or None


def collection_of(path: str) -> str | None:
    parts = Path(path).parts
    for at in reversed(range(len(parts) - 3)):
        if parts[at] == "ansible_collections" and parts[at + 3] == "plugins":
            return f"{parts[at + 1]}.{parts[at + 2]}"
    return None


def failure_to_list(module: object, loader: Any) -> Exception | None:
    """A file without the plugin's class is only a library of the others."""
    try:
        if plugin := getattr(module, loader.class_name, None):
            dict(getattr(plugin(), loader.method_map_name)())
    except Exception as error:
        return error
    return None


def place_of(error: Exception, path: str) -> str:
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == path]
    return f"{path}:{lines[-1]}" if lines else path
