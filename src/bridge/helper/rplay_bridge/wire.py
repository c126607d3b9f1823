"""Values as bytes. `wire.rs` is the other end, and describes the format."""

import dataclasses
import datetime
import struct
from collections.abc import Callable, Mapping
from typing import Any, BinaryIO

from ansible.parsing.vault import EncryptedString, VaultHelper
from ansible.template import is_trusted_as_template, trust_as_template
from ansible.utils.vars import transform_to_native_types

HEAD = struct.Struct(">cI")
LENGTH = struct.Struct(">Q")

SCALARS: dict[bytes, Callable[[str], object]] = {
    b"n": lambda _: None,
    b"?": lambda text: text == "1",
    b"i": int,
    b"f": float,
    b"s": str,
    b"t": trust_as_template,
    b"v": lambda text: EncryptedString(ciphertext=text),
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
            return dict(zip(items[::2], items[1::2], strict=True)), at
        return (items if tag == b"[" else tuple(items)), at
    body = data[at : at + size]
    return (body if tag == b"b" else SCALARS[tag](body.decode(errors="surrogateescape"))), at + size


def _encode(value: object, out: bytearray) -> None:
    if isinstance(value, Mapping):
        out += HEAD.pack(b"{", len(value))
        for key, item in value.items():
            _encode(key, out)
            _encode(item, out)
    elif isinstance(value, list | tuple | set | frozenset):
        out += HEAD.pack(b"[", len(value))
        for item in value:
            _encode(item, out)
    elif isinstance(value, bytes):
        out += HEAD.pack(b"b", len(value)) + value
    elif scalar := _scalar(value):
        body = _bytes_of(scalar[1])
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
    match value:
        case str():
            return (b"t" if is_trusted_as_template(value) else b"s"), value
        case None:
            return b"n", ""
        case bool():
            return b"?", str(int(value))
        case int():
            return b"i", str(int(value))
        case float():
            return b"f", repr(float(value))
        case datetime.datetime():
            return b"D", value.isoformat()
        case datetime.date():
            return b"d", value.isoformat()
        case datetime.time():
            return b"s", value.isoformat()
        case datetime.timedelta():
            return b"p", repr(value.total_seconds())
        case Undefined():
            return b"u", value.message
        case EncryptedString():
            return b"v", VaultHelper.get_ciphertext(value, with_tags=False)
    return None


def _native(value: object) -> object:
    """Ansible's own objects, such as warnings, in the form in which a playbook sees them."""
    native = transform_to_native_types(value)
    if type(native) is type(value):
        raise TypeError(f"a value of type {type(value).__name__} cannot be stored in a variable")
    return native
