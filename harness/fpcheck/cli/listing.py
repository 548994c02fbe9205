"""`fpcheck list`."""

from pathlib import Path

from fpcheck.cli.terminal import make_console, make_table
from fpcheck.errors import UnavailableError, UsageError
from fpcheck.formats.format import FLOAT32, FORMATS
from fpcheck.runs.plan import Settings, describe
from fpcheck.spec.catalogue import all_ops, profile_files
from fpcheck.spec.op import Op
from fpcheck.spec.profiles import load_profile
from fpcheck.spec.target_name import LIBRARIES, TargetName
from fpcheck.sweep.executors import Executor
from fpcheck.sweep.process import Lane
from fpcheck.targets.target import Origin


def list_command(executor: Executor) -> None:
    console, targets = make_console(), make_table("target", "on this machine")
    origins = {}
    for name in LIBRARIES:
        try:
            origins[name] = [_origin(op, TargetName.parse(name), executor) for op in all_ops()]
        except UsageError as error:
            targets.add_row(name, f"no: {error}")
            continue
        versions = {f"{k} {v}": None for o in origins[name] if o for k, v in o.versions.items()}
        targets.add_row(
            name, ", ".join(version for version in versions if "fpcheck" not in version)
        )

    ops = make_table("op", "also", *(f"{name} (float32)" for name in origins))
    for op, *row in zip(all_ops(), *origins.values(), strict=True):
        ops.add_row(op.name, ", ".join(op.aliases), *(o.function if o else "-" for o in row))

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


def _origin(op: Op, target: TargetName, executor: Executor) -> Origin | None:
    request = Settings(ops=[op], targets=[target]).request(target, op, FLOAT32)
    try:
        return describe(request, executor, Lane((target,)))
    except UnavailableError:
        return None
