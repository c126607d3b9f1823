"""Sends what plugins say through Ansible's `Display` to rplay, which alone prints."""

from __future__ import annotations

from typing import Any

from ansible import errors
from ansible.utils.display import Display

from . import link
from .release import IS_OLDER

if not IS_OLDER:
    from ansible.utils.vars import transform_to_native_types


class Forwarder:
    """Stands where the queue of one of Ansible's own workers would."""

    def send_display(self, method: str, /, *args: Any, **options: Any) -> None:
        first = args[0] if args else options.get("msg", "")
        if method == "_warning":
            link.tell("warning", value=first)
        elif method == "_deprecated":
            link.tell("deprecation", value=first)
        elif method == "_error":
            link.tell("warning", value=first.event.msg)
        elif method in ("display", "_verbose_display") and not options.get("log_only"):
            link.tell("say", value=str(transform_to_native_types(first)))


def prompt(msg: str, private: bool = False, **_limits: object) -> str:
    answer = link.ask("prompt", text=msg, echo=not private)
    if answer is None:
        raise getattr(errors, "AnsiblePromptNoninteractive", errors.AnsibleError)("stdin is not interactive")
    return str(answer)


def forward_older(display: Display) -> None:
    """These releases hand their queue finished lines, in which a warning looks like any other."""

    def say(msg: object, *_style: object, log_only: bool = False, **_options: object) -> None:
        if not log_only:
            link.tell("say", value=str(msg))

    def warn(msg: object, *_style: object, **_options: object) -> None:
        link.tell("warning", value=str(msg))

    def deprecated(
        msg: str,
        version: object = None,
        removed: bool = False,
        date: object = None,
        collection_name: object = None,
    ) -> None:
        if removed:
            raise errors.AnsibleError(
                display.get_deprecation_message(msg, version, True, date, collection_name)
            )
        when = {"date": str(date)} if date else {"version": version}
        link.tell("deprecation", value={"msg": msg, "collection_name": collection_name, **when})

    display.display, display.warning, display.error, display.deprecated = say, warn, warn, deprecated


def forward() -> None:
    display = Display()
    if IS_OLDER:
        forward_older(display)
    else:
        display._final_q = Forwarder()
    display.prompt = prompt
    display.prompt_until = lambda *args, **options: prompt(*args, **options).encode()
