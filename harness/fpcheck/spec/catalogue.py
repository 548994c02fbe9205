"""Finds ops and profiles. Packages offer them through the `fpcheck.ops` entry point."""

from collections.abc import Collection, Mapping
from functools import cache
from importlib import import_module, metadata, resources
from importlib.resources.abc import Traversable
from types import ModuleType

from fpcheck.exceptions import UsageError, unknown_name
from fpcheck.fp_mode import mode_of
from fpcheck.spec.call import Call
from fpcheck.spec.fixed import with_fixed
from fpcheck.spec.op import ARGUMENT_NAMES, Op
from fpcheck.spec.parameters import parameter_names, parametric, split_values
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
    names = {name.lower(): op for op in all_ops() for name in (op.family, *op.aliases)}
    # C's float functions add an f, as in expf. An op's own name or alias wins over such a form.
    return {f"{name}f": op for name, op in names.items()} | names


def in_catalogue(name: str) -> bool:
    """Whether a result's name for an op, with any values, is that of one of fpcheck's own."""
    family = name.partition("(")[0]
    return any(op.family == family for op in all_ops())


def find_op(spelling: str | Op) -> Op:
    """The op with this name or alias, or the one that `file.py:name` defines.

    Values for its parameters or arguments may follow, as in `pow(y=2.5)`.
    """
    if isinstance(spelling, Op):
        return spelling
    bare, values = split_values(spelling)
    return _with_values(_named_op(bare), values)


def _with_values(op: Op, values: Mapping[str, float]) -> Op:
    places = {name: place for place, name in enumerate(ARGUMENT_NAMES[: op.arguments])}
    places |= {other: places[name] for other, name in op.argument_names.items()}
    known = [*parameter_names(op), *(places if op.arguments > 1 else ())]
    for key in values:
        if key not in known:
            choices = f"it has {', '.join(known)}" if known else "it has nothing to fix"
            raise UsageError(f"{op.family} has no parameter or argument {key!r}; {choices}")
    if op.factory and (given := {k: values[k] for k in parameter_names(op) if k in values}):
        op = parametric(op.factory, **{**op.parameters, **given})
    fixed = {places[k]: value for k, value in values.items() if k not in parameter_names(op)}
    return with_fixed(op, fixed) if fixed else op


def call_of(op: Op) -> Call:
    """How a library's function is called for an op."""
    names: tuple[str, ...] = op.family, *op.aliases
    if op.derivative_of:
        known = _ops_by_name().get(op.derivative_of)
        names = (known.family, *known.aliases) if known else (op.derivative_of,)
    parameters = (*op.parameters.items(),)
    return op.call._replace(
        names=names, parameters=parameters, is_derivative=bool(op.derivative_of)
    )


def _named_op(spelling: str) -> Op:
    if ":" in spelling:
        with mode_of(place_of(spelling)):
            op = load_object(spelling)
        if not isinstance(op, Op):
            raise UsageError(f"{spelling} is a {type(op).__name__}; wrap it in fpcheck.Op(name, f)")
        return op
    try:
        return _ops_by_name()[spelling.strip().lower().replace("-", "_")]
    except KeyError:
        names = (name for op in all_ops() for name in (op.family, *op.aliases))
        raise unknown_name("op", spelling, names) from None


def op_name(spelling: str, user_ops: Collection[str]) -> str:
    """The name of an op that a YAML file mentions. No code is loaded for it.

    A user's op goes by its bare name when the run includes it, and by `user:name` at any time.
    """
    if (own := "".join(spelling.split()) if "(" in spelling else spelling) in user_ops:
        return own
    if own.startswith(USER_PREFIX):
        return own.removeprefix(USER_PREFIX)
    if ":" in spelling:
        raise UsageError(f"write your own op as {USER_PREFIX}name, not {spelling}")
    try:
        return find_op(spelling).name
    except UsageError as error:
        raise UsageError(f"{error} (an op of your own is {USER_PREFIX}{spelling})") from None
