"""Finds ops and profiles. Packages offer them through the `fpcheck.ops` entry point."""

from collections.abc import Collection
from functools import cache
from importlib import import_module, metadata, resources
from importlib.resources.abc import Traversable
from types import ModuleType

from fpcheck.errors import UsageError, unknown_name
from fpcheck.fp_mode import mode_of
from fpcheck.spec.op import Op
from fpcheck.spec.user_code import load_object, place_of

USER_PREFIX = "user:"


@cache
def _packages() -> list[ModuleType]:
    offered = (entry.load() for entry in metadata.entry_points(group="fpcheck.ops"))
    # Where fpcheck is only on the path, and not installed, it has no entry point.
    return list(dict.fromkeys([import_module("fpcheck_ops"), *offered]))


def all_ops() -> list[Op]:
    return [op for package in _packages() for op in package.OPS]


@cache
def profile_files() -> dict[str, Traversable]:
    folders = (resources.files(package) / "profiles" for package in _packages())
    files = (file for folder in folders if folder.is_dir() for file in folder.iterdir())
    return {file.name.removesuffix(".yaml"): file for file in sorted(files, key=lambda f: f.name)}


@cache
def _ops_by_name() -> dict[str, Op]:
    names = {name.lower(): op for op in all_ops() for name in (op.name, *op.aliases)}
    # C's float functions add an f, as in expf. An op's own name or alias wins over such a form.
    return {f"{name}f": op for name, op in names.items()} | names


def find_op(spelling: str | Op) -> Op:
    """The op with this name or alias, or the one that `file.py:name` defines."""
    if isinstance(spelling, Op):
        return spelling
    if ":" in spelling:
        with mode_of(place_of(spelling)):
            op, _ = load_object(spelling)
        if not isinstance(op, Op):
            raise UsageError(f"{spelling} is a {type(op).__name__}; wrap it in fpcheck.Op(name, f)")
        return op
    try:
        return _ops_by_name()[spelling.strip().lower().replace("-", "_")]
    except KeyError:
        names = (name for op in all_ops() for name in (op.name, *op.aliases))
        raise unknown_name("op", spelling, names) from None


def op_name(spelling: str, user_ops: Collection[str]) -> str:
    """The name of an op that a YAML file mentions. No code is loaded for it.

    A user's op goes by its bare name when the run includes it, and by `user:name` at any time.
    """
    if spelling in user_ops or spelling.startswith(USER_PREFIX):
        return spelling.removeprefix(USER_PREFIX)
    if ":" in spelling:
        raise UsageError(f"write your own op as {USER_PREFIX}name, not {spelling}")
    try:
        return find_op(spelling).name
    except UsageError as error:
        raise UsageError(f"{error} (an op of your own is {USER_PREFIX}{spelling})") from None
