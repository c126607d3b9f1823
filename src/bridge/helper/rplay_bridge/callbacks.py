"""Runs one callback plugin for the whole of a run. `callback.rs` is the other end."""

from __future__ import annotations

import atexit
import codecs
import contextlib
import os
import signal
import sys
import tempfile
import threading
import traceback
from typing import Any

from ansible import constants, context
from ansible.errors import AnsibleError
from ansible.module_utils.common.collections import ImmutableDict
from ansible.playbook.play_context import PlayContext
from ansible.plugins.loader import callback_loader
from ansible.utils import color
from ansible.utils.display import Display

from . import link, trust
from .callback_run import Run

# The fields of an event that hold the user's or a host's values.
DATA = ("args", "custom", "keywords", "values", "vars")


class Capture:
    """Collects what is written to a descriptor, by the plugin or by a program that it starts."""

    def __init__(self, descriptor: int) -> None:
        with tempfile.TemporaryFile("ab+") as file:
            os.dup2(file.fileno(), descriptor)
        self.descriptor = descriptor
        self.taken = 0
        self.decoder = codecs.getincrementaldecoder("utf-8")("surrogateescape")

    def take(self) -> str:
        data = os.pread(self.descriptor, os.fstat(self.descriptor).st_size - self.taken, self.taken)
        self.taken += len(data)
        return self.decoder.decode(data)


class Output:
    """What rplay has yet to be told: the plugin's text, and the exceptions that it raised."""

    def __init__(self) -> None:
        self.streams = {"out": Capture(1), "err": Capture(2)}
        self.problems: list[dict[str, str]] = []

    def attempt(self, name: str, method: Any, *args: object, **options: object) -> None:
        try:
            method(*args, **options)
        except (Exception, SystemExit) as error:
            message = f"{type(error).__name__}: {error}"
            self.problems.append({"method": name, "error": message, "traceback": traceback.format_exc()})

    def take(self) -> dict[str, object]:
        for stream in (sys.stdout, sys.stderr):
            with contextlib.suppress(OSError, ValueError):
                stream.flush()
        problems, self.problems = self.problems, []
        return {"problems": problems, **{name: stream.take() for name, stream in self.streams.items()}}


def plain(value: Any) -> Any:
    """Names and paths, without the marks that say whether a text may be a template. Data keeps them."""
    if isinstance(value, dict):
        return {plain(key): item if key in DATA else plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [plain(item) for item in value]
    return trust.unmarked(value)


def run(call: dict[str, Any]) -> dict[str, object]:
    output = Output()
    become_the_controller(call)
    objects = Run()
    plugin = load(call, objects)
    while plugin is not None and (event := link.ask("next", **output.take())) is not None:
        if event["method"] == "interrupted":
            output.attempt("its handler of SIGINT", interrupt)
        else:
            deliver(plugin, plain(event), objects, output)
    # A plugin may send its last data from a thread, or at exit.
    threading._shutdown()  # type: ignore[attr-defined]
    atexit._run_exitfuncs()
    return output.take()


def become_the_controller(call: dict[str, Any]) -> None:
    """Callbacks run in Ansible's main process, where `Display` prints and the flags are known."""
    display = Display()
    display._final_q = None
    for method in ("display", "warning", "error", "deprecated"):
        vars(display).pop(method, None)
    display.columns = call["columns"] - 1
    color.ANSIBLE_COLOR = call["is_coloured"]
    flags = {plain(name): plain(value) for name, value in call["flags"].items()}
    context.CLIARGS = ImmutableDict(
        {name: tuple(it) if isinstance(it, list) else it for name, it in flags.items()}
    )
    # These would remove the folders that the other workers use.
    atexit._clear()


def load(call: dict[str, Any], objects: Run) -> Any:
    """The plugin, or `None` if it is not to run."""
    kind = callback_loader.get(call["name"], class_only=True)
    if kind is None and call["is_stdout"]:
        return None
    if kind is None:
        raise AnsibleError("Ansible cannot load it")
    needs_enabling = getattr(kind, "CALLBACK_NEEDS_ENABLED", getattr(kind, "CALLBACK_NEEDS_WHITELIST", False))
    is_layout = getattr(kind, "CALLBACK_TYPE", "") == "stdout"
    if not call["is_stdout"] and (is_layout or (needs_enabling and not call["is_enabled"])):
        return None
    plugin = kind()
    if hasattr(plugin, "_init_callback_methods"):
        plugin._init_callback_methods()
    if names := constants.config.get_plugin_vars("callback", plugin._load_name):
        extra = objects.variables.extra_vars
        plugin.set_options(var_options={name: extra[name] for name in names if name in extra})
    else:
        plugin.set_options()
    return plugin


def deliver(plugin: Any, event: dict[str, Any], objects: Run, output: Output) -> None:
    objects.follow(event)
    if event["method"] == "playbook_on_play_start" and hasattr(plugin, "set_play_context"):
        output.attempt("set_play_context", lambda: plugin.set_play_context(PlayContext(objects.play)))
    if getattr(plugin, "disabled", False):
        return
    for name in (f"v2_{event['method']}", "v2_on_any"):
        if method := getattr(plugin, name, None):
            args, options = objects.arguments(event)
            # `CallbackBase` finds a result's error here.
            plugin._current_task_result = args[0] if "result" in event else None
            output.attempt(name, method, *args, **options)


def interrupt() -> None:
    """The signal went to rplay alone. ARA's handler marks the run as cut short."""
    with contextlib.suppress(KeyboardInterrupt, SystemExit):
        if callable(handler := signal.getsignal(signal.SIGINT)):
            handler(signal.SIGINT, None)
