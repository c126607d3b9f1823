"""Describes an exception to rplay."""

from __future__ import annotations

import traceback
from collections.abc import Iterator

from ansible.errors import AnsibleConnectionFailure, AnsibleError, AnsibleUndefinedVariable

from . import link


def describe(error: BaseException, of_task: bool) -> dict[str, str | bool]:
    # Playbooks compare a task's `msg`, so that has Ansible's shape.
    cause, text = "other", f"Task failed: {summary(error)}" if of_task else summary(error, with_types=True)
    if isinstance(error, AnsibleUndefinedVariable):
        cause = "undefined"
    elif isinstance(error, AnsibleConnectionFailure):
        cause = "unreachable"
    return {
        "error": text,
        "cause": cause,
        "is_relayed": any(link.last_failure is inner for inner in chain(error)),
        "traceback": trace(error),
    }


def trace(error: BaseException) -> str:
    return "".join(traceback.format_exception(type(error), error, error.__traceback__))


def summary(error: BaseException, with_types: bool = False) -> str:
    """The messages of the error and its causes, each once."""
    text = ""
    for cause in chain(error):
        message = str(cause)
        if message.rstrip(".") in text and message:
            continue
        is_cryptic = isinstance(cause, (KeyError, SystemExit)) or not message
        if is_cryptic or (with_types and not isinstance(cause, AnsibleError)):
            message = f"{type(cause).__name__}: {message}".removesuffix(": ")
        text = f"{text.rstrip('.')}: {message}" if text else message
    return text


def chain(error: BaseException | None) -> Iterator[BaseException]:
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__
