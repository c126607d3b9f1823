"""Stand-ins for what the plugins of 2017 import, and today's Python no longer has."""

from __future__ import annotations

import collections
import collections.abc
import importlib
import importlib.metadata
import shutil
from collections.abc import Callable
from types import ModuleType, SimpleNamespace

from .release import VERSION

Modules = dict[str, ModuleType]


def restore_collections() -> None:
    """Python 3.10 took `Mapping` and its like out of `collections`."""

    def moved(name: str) -> object:
        if name in collections.abc.__all__:
            return getattr(collections.abc, name)
        raise AttributeError(f"module 'collections' has no attribute {name!r}")

    vars(collections).setdefault("__getattr__", moved)


def module(name: str, **members: object) -> ModuleType:
    made = ModuleType(name)
    vars(made).update(members)
    return made


def distutils() -> Modules:
    from ansible.module_utils.compat import version
    from ansible.module_utils.parsing.convert_bool import boolean

    def strtobool(text: str) -> int:
        try:
            return int(boolean(text.lower()))
        except TypeError:
            raise ValueError(f"invalid truth value {text!r}") from None

    parts = {
        "util": module("distutils.util", strtobool=strtobool),
        "spawn": module(
            "distutils.spawn", find_executable=lambda name, path=None: shutil.which(name, path=path)
        ),
        "version": version,
    }
    package = module("distutils", __path__=[], **parts)
    return {"distutils": package, **{f"distutils.{name}": part for name, part in parts.items()}}


def pkg_resources() -> Modules:
    def get_distribution(name: str) -> SimpleNamespace:
        # The package named `ansible` then is ansible-core now.
        return SimpleNamespace(version=VERSION if name == "ansible" else importlib.metadata.version(name))

    stand_in = module(
        "pkg_resources",
        get_distribution=get_distribution,
        parse_version=importlib.import_module("packaging.version").parse,
        DistributionNotFound=importlib.metadata.PackageNotFoundError,
    )
    return {"pkg_resources": stand_in}


STAND_INS: dict[str, Callable[[], Modules]] = {
    "distutils": distutils,
    "pkg_resources": pkg_resources,
    "six": lambda: {"six": importlib.import_module("ansible.module_utils.six")},
    "urlparse": lambda: {"urlparse": importlib.import_module("urllib.parse")},
}
