"""Writing files so that a crash or a full disk loses nothing."""

import contextlib
import io
import os
import shutil
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

from swaygraph.errors import Error

_STREAMS = ("/dev/stdout", "/dev/stderr", "/dev/fd/", "/proc/self/fd/")


def as_path(path: Any) -> Path:
    """`path` as a `Path`, with `~` expanded."""
    if not isinstance(path, str | os.PathLike) or "\0" in str(path):
        raise Error(f"A file's path must be text or a Path, not {path!r:.60}.")
    return Path(os.path.expanduser(path))


def replacing(path: Any) -> contextlib.AbstractContextManager[BinaryIO]:
    """A binary file that takes the place of `path` once it is whole and on the disk. Until then `path` is untouched.

    A pipe, a device or an open stream such as /dev/stdout stays in its place, and is sent the whole content.
    """
    place = as_path(path)
    special = os.path.exists(place) and not os.path.isfile(place) and not os.path.isdir(place)
    return _sending(place) if special or str(place).startswith(_STREAMS) else _drafting(path)


@contextlib.contextmanager
def _sending(path: Path) -> Iterator[BinaryIO]:
    content = io.BytesIO()  # some formats are written out of order, and a pipe cannot seek
    yield content
    try:
        with open(path, "ab") as stream:
            stream.write(content.getbuffer())
    except OSError as error:
        raise Error(f"Cannot write {path}: {error.strerror or error}. It is a pipe or a device; name a file.") from None


@contextlib.contextmanager
def _drafting(path: Any) -> Iterator[BinaryIO]:
    target = Path(os.path.realpath(as_path(path)))
    draft = target.parent / f".{uuid.uuid4().hex}.tmp"
    try:
        with open(draft, "xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        with contextlib.suppress(OSError):
            shutil.copymode(target, draft)
        os.replace(draft, target)
    except OSError as error:
        raise Error(
            f"Cannot write {path}: {error.strerror or error}. Any earlier file of that name is unchanged. "
            "Choose a file in a folder that exists, is writable and has free space."
        ) from None
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()
    with contextlib.suppress(OSError):  # Windows cannot open a folder, and does not need to
        folder = os.open(target.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def write_file(path: Any, content: str | bytes) -> None:
    """Replace `path` with `content`, all or nothing. Text is written as UTF-8."""
    with replacing(path) as file:
        file.write(content.encode("utf-8") if isinstance(content, str) else content)
