"""Says so when a module has failed because the host's Python is too old for this ansible-core."""

from __future__ import annotations

import re
from typing import Any

from . import link
from .release import VERSION

# Prints the version of the first interpreter that runs. RHEL 8 and 7 may have only the later ones.
PROBE = """for python in {interpreter} python3 /usr/libexec/platform-python /usr/bin/python python2; do
  $python -c 'import sys; print("Python %d.%d" % sys.version_info[:2])' 2>/dev/null && break
done"""


def explain(result: dict[str, Any], interpreter: str) -> None:
    """`interpreter` is quoted for the shell."""
    # Ansible's library refuses an old Python in words, if that Python can parse it at all.
    if not result.get("failed") or not ("module_stdout" in result or "Python" in str(result.get("msg"))):
        return
    from ansible.module_utils.basic import _PY_MIN as needed

    # Until 2.16 this is only a flag, and there is no older release to turn to.
    if not isinstance(needed, tuple):
        return
    _, stdout, _ = link.ask("run", script=PROBE.format(interpreter=interpreter))
    found = re.search(rb"^Python (\d+)\.(\d+)$", stdout, re.MULTILINE)
    if found and (version := (int(found[1]), int(found[2]))) < needed:
        result["msg"] = (
            f"The host has Python {dotted(version)}, and ansible-core {VERSION} needs {dotted(needed)} "
            "or newer there. 2.16 is the last release that runs on the system Python of RHEL 7 and 8: "
            "choose it with `rplay sync --ansible-core 2.16`, or install a newer Python on the host."
        )


def dotted(version: tuple[int, ...]) -> str:
    return ".".join(map(str, version))
