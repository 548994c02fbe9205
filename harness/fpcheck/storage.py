"""Bounded reads, atomic writes, and the per-user cache."""

import contextlib
import hashlib
import os
import re
import uuid
from collections.abc import Iterable
from importlib.resources.abc import Traversable
from pathlib import Path

from fpcheck.exceptions import UsageError, WriteError

_CHECKSUM_SIZE = hashlib.sha256().digest_size
MOST_CACHED_BYTES = 512 << 20
_ENTRY_NAME = re.compile(
    r"(table|doubles|truths|checksum|template|(landmarks|kernels|formula)-\w+)-[0-9a-f]{32}"
)


def write_atomically(path: Path, content: bytes) -> None:
    """Readers see the old file or the whole new one, whatever happens to this process."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def read_limited(path: Traversable, limit: int) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(limit + 1)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    if len(content) > limit:
        raise UsageError(f"{path} is over the limit of {limit >> 20} MiB")
    return content


def write_output(path: Path, content: bytes) -> None:
    try:
        write_atomically(path, content)
    except OSError as error:
        raise WriteError(f"cannot write {path}: {error.strerror}") from None


def checksum(thing: object) -> str:
    """Of anything that has a full and stable `repr`."""
    return checksum_of_text(repr(thing))


def checksum_of_text(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def cache_folder() -> Path:
    if chosen := os.environ.get("FPCHECK_CACHE"):
        return Path(chosen)
    import platformdirs  # Not at the top, since another environment imports this module too.

    return Path(platformdirs.user_cache_dir("fpcheck"))


def source_of(*packages: str) -> list[bytes]:
    """The source of some of fpcheck's packages and their subpackages, as part of a cache key."""
    root = Path(__file__).parent
    return [file.read_bytes() for name in packages for file in sorted((root / name).rglob("*.py"))]


class CacheEntry:
    """One cached blob, named by a hash of everything that it depends on."""

    def __init__(self, kind: str, depends_on: Iterable[bytes | str]) -> None:
        self._key = hashlib.sha256(repr(list(depends_on)).encode()).digest()
        self.path = cache_folder() / f"{kind}-{self._key.hex()[:32]}"

    def read(self) -> bytes | None:
        """The blob, or None if it is missing or damaged."""
        try:
            stored = self.path.read_bytes()
        except OSError:
            return None
        with contextlib.suppress(OSError):
            os.utime(self.path)  # So that it is among the last to be removed.
        checksum, content = stored[:_CHECKSUM_SIZE], stored[_CHECKSUM_SIZE:]
        return content if checksum == self._checksum(content) else None

    def write(self, content: bytes) -> None:
        # A cache that cannot be written costs only time: the caller still holds the content.
        with contextlib.suppress(OSError):
            write_atomically(self.path, self._checksum(content) + content)
            _trim_cache(self.path.parent)

    def _checksum(self, content: bytes) -> bytes:
        return hashlib.sha256(self._key + content).digest()


def _trim_cache(folder: Path) -> None:
    """Remove the entries that were used longest ago, beyond the limit. Other files are left."""
    entries = [(path.stat(), path) for path in folder.iterdir() if _ENTRY_NAME.fullmatch(path.name)]
    total = 0
    for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime):
        if (total := total + status.st_size) > MOST_CACHED_BYTES:
            path.unlink(missing_ok=True)
