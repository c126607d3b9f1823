"""Finds the values in a result that its module has marked with `deprecate_value`."""

from __future__ import annotations

from collections.abc import Iterator

from .release import IS_OLDER

if not IS_OLDER:
    from ansible.module_utils._internal._datatag._tags import Deprecated
    from ansible.module_utils._internal._messages import DeprecationSummary, Event

Path = tuple[object, ...]


def find(value: object, path: Path = ()) -> Iterator[tuple[Path, object]]:
    """The keys and positions that lead to each, with the entry for a result's `deprecations`."""
    if IS_OLDER:
        return
    if tag := Deprecated.get_tag(value):
        event = Event(msg=tag.msg, help_text=tag.help_text)
        yield (
            path,
            DeprecationSummary(event=event, version=tag.version, date=tag.date, deprecator=tag.deprecator),
        )
    if isinstance(value, (dict, list)):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from find(item, (*path, key))
