"""A folder of result files."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Generic, TypeVar

import msgspec
from msgspec.structs import replace

from fpcheck.exceptions import UsageError
from fpcheck.formats.names import stored_format
from fpcheck.results.diff_model import AnyResult, DiffResult
from fpcheck.results.model import FORMAT, Result
from fpcheck.results.subject import Subject
from fpcheck.results.verdict import verdict_of
from fpcheck.spec.yaml_file import located
from fpcheck.storage import checksum, read_limited, write_output

MAX_BYTES = 64 << 20
Stored = TypeVar("Stored", bound=msgspec.Struct)
Kind = TypeVar("Kind", bound=AnyResult)
DIFFS = "diffs"  # The subfolder for the results of `diff`.


class _Header(msgspec.Struct):
    format: int


class _Document(_Header, Generic[Kind]):
    results: list[Kind]


def encode(results: Sequence[AnyResult], left_out: Sequence[str] = ()) -> bytes:
    document = {"format": FORMAT, "results": results} | ({"left_out": left_out} if left_out else {})
    return msgspec.json.encode(document) + b"\n"


def slug(*parts: str) -> str:
    """A file name that is the same for the same parts, and different for any others."""
    name = "-".join(re.sub(r"[^a-z0-9_-]+", "_", part.lower())[-60:] for part in parts)
    plain = name == "-".join(parts) and "-" not in "".join(parts[:-1])
    return name if plain else f"{name}-{checksum(parts)[:8]}"


def file_name(key: Subject, shard: tuple[int, int] | None = None) -> str:
    """A result's path within its folder."""
    if key.against:
        runners = (side.runner for side in key.sides)
        parts = [f"{DIFFS}/{slug(key.op or 'any', key.dtype, key.to, *runners)}"]
    else:
        to = [f"to_{key.to}"] if key.needs_to else []
        parts = [slug(key.op, key.dtype, *to, key.target)]
        parts += [slug(part.removeprefix("rounding ")) for part in key.manner]
    parts += ["shard-{}-of-{}".format(*shard)] if shard else []
    return ".".join([*parts, "json"])


def check_writable(folder: Path) -> None:
    """Refuse a folder that cannot be written, so that a long run does not find out at its end."""
    existing = next(place for place in (folder, *folder.absolute().parents) if place.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise UsageError(f"cannot write to {folder}: {existing} is not a writable folder")


def save(result: AnyResult, folder: Path) -> None:
    write_output(folder / file_name(result.key, result.shard_of), encode([result]))


def sealed(result: Kind) -> Kind:
    """A shard's result with its checksum filled in, so that damage on the way to a merge shows."""
    assert result.shard
    return replace(result, shard=replace(result.shard, checksum=_seal(msgspec.to_builtins(result))))


def _seal(result: dict[str, Any]) -> str:
    """A checksum of the fields that a shard was written with, whatever a later release adds."""
    return checksum(msgspec.json.encode(result | {"shard": result["shard"] | {"checksum": ""}}))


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


def load_file(path: Path, kind: Any = Result) -> list[Any]:
    """A file's results, which are of the `kind` Result or DiffResult."""
    results: list[Any] = decode(path, _Document[kind]).results
    sealed = any(result.shard for result in results)
    as_written = msgspec.json.decode(path.read_bytes())["results"] if sealed else []
    for place, result in enumerate(results):
        with located(f"{path} is damaged"):
            stored_format(result.dtype), stored_format(result.to)
            if result.shard and result.shard.checksum != _seal(as_written[place]):
                raise UsageError(f"shard {result.shard.index} does not match its checksum")
        if kind is DiffResult and not result.date:  # The first release gave it no verdict.
            result.verdict = verdict_of(result, has_hidden_gap=False)
    return results


def home_of(kind: Any, folder: Path) -> Path:
    return folder / DIFFS if kind is DiffResult else folder


def result_files(folder: Path, kind: Any = Result) -> list[Path]:
    found = home_of(kind, folder).glob("*.json")
    return sorted(path for path in found if not path.name.startswith("."))


def load_all(folder: Path, kind: Any = Result) -> list[Any]:
    return [result for path in result_files(folder, kind) for result in load_file(path, kind)]


def load_folder(folder: Path) -> list[Result]:
    if not (results := load_all(folder)):
        raise UsageError(f"{folder} holds no results; `fpcheck run --out {folder}` writes them")
    return results
