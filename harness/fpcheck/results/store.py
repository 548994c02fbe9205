"""A folder of result files."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from fpcheck.errors import UsageError
from fpcheck.formats.format import stored_format
from fpcheck.results.model import FORMAT, DiffResult, Document, Result
from fpcheck.spec.yaml_file import located
from fpcheck.storage import checksum, read_limited, write_output

MAX_BYTES = 64 << 20
Stored = TypeVar("Stored", bound=msgspec.Struct)


class _Header(msgspec.Struct):
    format: int


def encode(results: Sequence[Result | DiffResult]) -> bytes:
    return msgspec.json.encode({"format": FORMAT, "results": results}) + b"\n"


def slug(*parts: str) -> str:
    """A file name that is the same for the same parts, and different for any others."""
    name = "-".join(re.sub(r"[^a-z0-9_-]+", "_", part.lower())[-60:] for part in parts)
    plain = name == "-".join(parts) and "-" not in "".join(parts[:-1])
    return name if plain else f"{name}-{checksum(parts)[:8]}"


def file_name(key: tuple[str, ...], shard: tuple[int, int] | None = None) -> str:
    op, dtype, to, target, _ = key
    formats = [dtype] if to in (dtype, "bool") else [dtype, f"to_{to}"]
    return (
        slug(op, *formats, target) + (".shard-{}-of-{}".format(*shard) if shard else "") + ".json"
    )


def check_writable(folder: Path) -> None:
    """So that a long run does not find out at its end."""
    existing = next(place for place in (folder, *folder.absolute().parents) if place.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise UsageError(f"cannot write to {folder}: {existing} is not a writable folder")


def save(result: Result, folder: Path) -> None:
    shard = (result.shard.index, result.shard.count) if result.shard else None
    write_output(folder / file_name(result.key, shard), encode([result]))


def sealed(result: Result) -> Result:
    """With its shard's checksum filled in, so that damage on the way to a merge shows."""
    assert result.shard
    blank = replace(result, shard=replace(result.shard, checksum=""))
    return replace(
        result, shard=replace(result.shard, checksum=checksum(msgspec.json.encode(blank)))
    )


def decode(path: Path, kind: type[Stored]) -> Stored:
    content = read_limited(path, MAX_BYTES)
    try:
        if (version := msgspec.json.decode(content, type=_Header).format) != FORMAT:
            raise UsageError(
                f"{path} has format {version} and this fpcheck reads {FORMAT}; upgrade fpcheck"
            )
        return msgspec.json.decode(content, type=kind)
    except (msgspec.DecodeError, RecursionError, UnicodeDecodeError) as error:
        raise UsageError(f"{path} is damaged or is not fpcheck's: {error}") from None


def load_file(path: Path) -> list[Result]:
    results = decode(path, Document).results
    for result in results:
        with located(f"{path} is damaged"):
            stored_format(result.dtype), stored_format(result.to)
            if result.shard and sealed(result) != result:
                raise UsageError(f"shard {result.shard.index} does not match its checksum")
    return results


def result_files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("*.json") if not path.name.startswith("."))


def load_folder(folder: Path) -> list[Result]:
    results = [result for path in result_files(folder) for result in load_file(path)]
    if not results:
        raise UsageError(f"{folder} holds no results; `fpcheck run --out {folder}` writes them")
    return results
