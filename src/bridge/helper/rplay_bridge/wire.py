"""Values as bytes. `wire.rs` is the other end, and describes the format."""

from __future__ import annotations

import dataclasses
import datetime
import struct
from collections.abc import Callable, ItemsView, Iterator, KeysView, Mapping, ValuesView
from typing import Any, BinaryIO

import jinja2

from . import trust
from .release import IS_OLDER

HEAD = struct.Struct(">cI")
LENGTH = struct.Struct(">Q")
LAZY = (Iterator, KeysView, ValuesView, ItemsView, range)

SCALARS: dict[bytes, Callable[[str], object]] = {
    b"n": lambda _: None,
    b"?": lambda text: text == "1",
    b"i": int,
    b"f": float,
    b"s": trust.inert,
    b"t": trust.trusted,
    b"v": trust.encrypted,
    b"d": datetime.date.fromisoformat,
    b"D": datetime.datetime.fromisoformat,
    b"p": lambda text: datetime.timedelta(seconds=float(text)),
}


@dataclasses.dataclass
class Undefined:
    message: str


def read(stream: BinaryIO) -> Any:
    """The next message. Raises EOFError once rplay has hung up."""
    head = stream.read(LENGTH.size)
    if len(head) < LENGTH.size:
        raise EOFError
    return _decode(stream.read(LENGTH.unpack(head)[0]), 0)[0]


def write(stream: BinaryIO, message: object) -> None:
    body = bytearray()
    _encode(message, body)
    stream.write(LENGTH.pack(len(body)) + body)
    stream.flush()


def carries(value: object) -> bool:
    try:
        _encode(value, bytearray())
    except Exception:
        return False
    return True


def _decode(data: bytes, at: int) -> tuple[Any, int]:
    tag, size = HEAD.unpack_from(data, at)
    at += HEAD.size
    if tag in b"[({":
        items = []
        for _ in range(size * 2 if tag == b"{" else size):
            item, at = _decode(data, at)
            items.append(item)
        if tag == b"{":
            return dict(zip(items[::2], items[1::2])), at
        return (items if tag == b"[" else tuple(items)), at
    body = data[at : at + size]
    value = trust.inert(body) if tag == b"b" else SCALARS[tag](body.decode(errors="surrogateescape"))
    return value, at + size


def _encode(value: object, out: bytearray) -> None:
    if isinstance(value, Mapping):
        pairs = [(key, item) for key, item in value.items() if not trust.is_omit(item)]
        out += HEAD.pack(b"{", len(pairs))
        for key, item in pairs:
            _encode(key, out)
            _encode(item, out)
    elif isinstance(value, (list, tuple, set, frozenset)):
        items = [item for item in value if not trust.is_omit(item)]
        out += HEAD.pack(b"[", len(items))
        for item in items:
            _encode(item, out)
    elif isinstance(value, bytes):
        out += HEAD.pack(b"b", len(value)) + trust.unmarked(value)
    elif scalar := _scalar(value):
        body = _bytes_of(trust.unmarked(scalar[1]))
        out += HEAD.pack(scalar[0], len(body)) + body
    else:
        _encode(_native(value), out)


def _bytes_of(text: str) -> bytes:
    """Stray bytes go as they came. A surrogate that stands for no byte cannot be carried."""
    try:
        return text.encode(errors="surrogateescape")
    except UnicodeEncodeError:
        return text.encode(errors="replace")


def _scalar(value: object) -> tuple[bytes, str] | None:
    if isinstance(value, str):
        return (b"t" if trust.is_trusted(value) else b"s"), value
    if value is None:
        return b"n", ""
    if isinstance(value, bool):
        return b"?", str(int(value))
    if isinstance(value, int):
        return b"i", str(int(value))
    if isinstance(value, float):
        return b"f", repr(float(value))
    if isinstance(value, datetime.date):
        return (b"D" if isinstance(value, datetime.datetime) else b"d"), value.isoformat()
    if isinstance(value, datetime.time):
        return b"s", value.isoformat()
    if isinstance(value, datetime.timedelta):
        return b"p", repr(value.total_seconds())
    if isinstance(value, Undefined):
        return b"u", value.message
    if IS_OLDER and isinstance(value, jinja2.Undefined):
        return b"u", value._undefined_message
    if (ciphertext := trust.ciphertext_of(value)) is not None:
        return b"v", ciphertext
    return None


def _native(value: object) -> object:
    """Ansible's own objects, such as warnings, in the form in which a playbook sees them."""
    if IS_OLDER:
        native = list(value) if isinstance(value, LAZY) else value
    else:
        from ansible.utils.vars import transform_to_native_types

        native = transform_to_native_types(value)
    if type(native) is type(value):
        raise TypeError(f"a value of type {type(value).__name__} cannot be stored in a variable")
    return native
