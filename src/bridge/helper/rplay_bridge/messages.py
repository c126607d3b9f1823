"""Sends what plugins say through Ansible's `Display` to rplay, which alone prints."""

from typing import Any

from ansible.errors import AnsiblePromptNoninteractive
from ansible.utils.display import Display
from ansible.utils.vars import transform_to_native_types

from . import link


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
        raise AnsiblePromptNoninteractive("stdin is not interactive")
    return str(answer)


def forward() -> None:
    display = Display()
    display._final_q = Forwarder()
    display.prompt = prompt
    display.prompt_until = lambda *args, **options: prompt(*args, **options).encode()
