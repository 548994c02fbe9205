"""`fpcheck list`."""

from pathlib import Path

from fpcheck.cli.terminal import make_console, make_table
from fpcheck.errors import UnavailableError
from fpcheck.formats.format import BOOL, FLOAT32, FORMATS
from fpcheck.spec.catalogue import all_ops, profile_files
from fpcheck.spec.op import Op
from fpcheck.spec.profiles import load_profile
from fpcheck.spec.target_name import TargetName
from fpcheck.sweep import worker
from fpcheck.sweep.pool import Pool
from fpcheck.targets.guard import LIBRARY_ADAPTERS
from fpcheck.targets.target import Origin, Request


def list_command(pool: Pool) -> None:
    console = make_console()
    origins = {
        name: [_origin(op, TargetName.parse(name), pool) for op in all_ops()]
        for name in LIBRARY_ADAPTERS
    }
    ops = make_table("op", "also", *(f"{name} (float32)" for name in origins))
    for op, *row in zip(all_ops(), *origins.values(), strict=True):
        ops.add_row(op.name, ", ".join(op.aliases), *(o.function if o else "-" for o in row))

    targets = make_table("target", "on this machine")
    for name, column in origins.items():
        versions = {f"{k} {v}": None for o in column if o for k, v in o.versions.items()}
        targets.add_row(name, ", ".join(versions))

    formats = make_table("format", "bits", "precision", "largest", "inputs")
    for fmt in FORMATS.values():
        largest = f"{fmt.value(fmt.largest_bits):.6g}"
        coverage = "sampled" if fmt.width > FLOAT32.width else "all"
        formats.add_row(fmt.name, str(fmt.width), str(fmt.precision), largest, coverage)

    profiles = make_table("profile", "source")
    for name in profile_files():
        profiles.add_row(name, load_profile(name).source)
    for table in ops, targets, formats, profiles:
        console.print(table, "")
    console.print(f"To adapt a profile, copy it from {Path(str(profile_files()['numpy'])).parent}")


def _origin(op: Op, target: TargetName, pool: Pool) -> Origin | None:
    request = Request(target, (op.name, *op.aliases), FLOAT32, BOOL if op.predicate else FLOAT32)
    try:
        return pool.call(target, worker.describe, request)
    except UnavailableError:
        return None
