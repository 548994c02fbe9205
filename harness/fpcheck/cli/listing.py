"""`fpcheck list`."""

from pathlib import Path

from fpcheck.cli.terminal import make_console, make_table
from fpcheck.exceptions import UnavailableError, UsageError
from fpcheck.formats.format import FLOAT32
from fpcheck.formats.names import FORMATS
from fpcheck.runs.probing import describe, paths_of
from fpcheck.runs.settings import Case
from fpcheck.spec.catalogue import all_ops, profile_files
from fpcheck.spec.op import Op
from fpcheck.spec.profiles import load_profile
from fpcheck.spec.target_name import LIBRARIES, TargetName
from fpcheck.targets.target import Origin
from fpcheck.workers.executors import Executor
from fpcheck.workers.process import WorkerGroup


def list_command(executor: Executor) -> None:
    console, targets = make_console(), make_table("target", "on this machine", "SIMD paths")
    origins = {}
    for name in LIBRARIES:
        target = TargetName.parse(name)
        try:
            origins[name] = [_origin(op, target, executor) for op in all_ops()]
        except UsageError as error:
            targets.add_row(name, f"no: {error}")
            continue
        versions = {f"{k} {v}": None for o in origins[name] if o for k, v in o.versions.items()}
        paths = paths_of(target, executor) if target.has_simd_paths else []
        targets.add_row(
            name, ", ".join(v for v in versions if "fpcheck" not in v), ", ".join(paths)
        )

    ops = make_table("op", "also", "arguments", *origins)
    for op, *row in zip(all_ops(), *origins.values(), strict=True):
        ops.add_row(
            op.name,
            ", ".join(op.aliases),
            str(op.arguments),
            *(o.function if o else "-" for o in row),
        )

    formats = make_table("format", "bits", "precision", "largest", "inputs", "pairs")
    for fmt in FORMATS.values():
        largest = f"{fmt.value(fmt.largest_bits):.6g}"
        singles, pairs = ("sampled" if n * fmt.width > FLOAT32.width else "all" for n in (1, 2))
        singles = "sampled" if fmt.is_complex else singles
        shown = (
            ("", largest, "", pairs)
            if fmt.is_integer
            else (str(fmt.precision), largest, singles, pairs * fmt.has_nan)
        )
        formats.add_row(fmt.name, str(fmt.width << fmt.is_complex), *shown)

    profiles = make_table("profile", "source")
    for name in profile_files():
        profiles.add_row(name, load_profile(name).source)
    for table in ops, targets, formats, profiles:
        console.print(table, "")
    console.print(f"To adapt a profile, copy it from {Path(str(profile_files()['numpy'])).parent}")


def _origin(op: Op, target: TargetName, executor: Executor) -> Origin | None:
    """Where a target's function for an op comes from, in the op's most usual formats."""
    usual = "complex64" if op.takes_complex else "float32"
    source = FORMATS["int32" if op.kind == "integer division" else usual]
    result = FORMATS["float16"] if op.kind == "cast" else op.result_format(source)
    request = Case(op.name, op, True, source, result).request(target)
    try:
        return describe(request, executor, WorkerGroup((target,)))
    except UnavailableError:
        return None
