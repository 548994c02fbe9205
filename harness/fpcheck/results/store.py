"""A folder of result files."""

import hashlib
import os
import re
from collections.abc import Sequence
from pathlib import Path

import msgspec

from fpcheck.errors import HarnessError, UsageError
from fpcheck.results.model import FORMAT, Document, Result
from fpcheck.storage import write_atomically


class _Header(msgspec.Struct):
    format: int


def encode(results: Sequence[Result]) -> bytes:
    return msgspec.json.encode(Document(format=FORMAT, results=list(results))) + b"\n"


def file_name(result: Result) -> str:
    """The same for every run of one op, format and target, and different for any other."""
    to = [] if result.to in (result.dtype, "bool") else [f"to_{result.to}"]
    parts = [result.op, result.dtype, *to, result.target]
    name = "-".join(re.sub(r"[^a-z0-9_]+", "_", part.lower())[-60:] for part in parts)
    if name != "-".join(parts):
        name += "-" + hashlib.sha256(repr(parts).encode()).hexdigest()[:8]
    return f"{name}.json"


def check_writable(folder: Path) -> None:
    """So that a long run does not find out at its end."""
    existing = next(place for place in (folder, *folder.absolute().parents) if place.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise UsageError(f"cannot write to {folder}: {existing} is not a writable folder")


def save(result: Result, folder: Path) -> None:
    path = folder / file_name(result)
    try:
        write_atomically(path, encode([result]))
    except OSError as error:
        raise HarnessError(f"cannot write {path}: {error.strerror}") from None


def load_file(path: Path) -> list[Result]:
    try:
        content = path.read_bytes()
        if (version := msgspec.json.decode(content, type=_Header).format) != FORMAT:
            raise UsageError(
                f"{path} has format {version} and this fpcheck reads {FORMAT}; upgrade fpcheck"
            )
        return msgspec.json.decode(content, type=Document).results
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    except (msgspec.DecodeError, RecursionError) as error:
        raise UsageError(f"{path} is damaged or is not a result file: {error}") from None


def load_folder(folder: Path) -> list[Result]:
    results = [result for path in sorted(folder.glob("*.json")) for result in load_file(path)]
    if not results:
        raise UsageError(f"{folder} holds no results; `fpcheck run --out {folder}` writes them")
    return results
