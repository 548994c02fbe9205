"""Which inputs the user asked for."""

from dataclasses import dataclass
from pathlib import Path

from fpcheck.errors import UsageError
from fpcheck.formats import spans
from fpcheck.formats.format import Format
from fpcheck.formats.spans import Spans
from fpcheck.formats.text import parse_bits, parse_input, parse_real
from fpcheck.spec.op import Op
from fpcheck.spec.yaml_file import located
from fpcheck.sweep.inputs import InputSpace, Listed, select_inputs


@dataclass(frozen=True, kw_only=True)
class Selection:
    range: str | None = None
    bits: str | None = None
    file: Path | None = None
    listed: tuple[str, ...] | None = None
    within: Spans | None = None
    sample: int | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        if (
            sum(choice is not None for choice in (self.range, self.bits, self.file, self.listed))
            > 1
        ):
            raise UsageError("give only one of --range, --bits and --inputs")
        if self.listed == ():
            raise UsageError("the list of inputs is empty")
        if (self.file or self.listed) and self.sample:
            raise UsageError("--sample cannot be used with --inputs")

    def inputs(self, op: Op | None, fmt: Format) -> InputSpace:
        if self.file:
            return Listed(fmt, _read_inputs(self.file, fmt))
        if self.listed:
            return Listed(fmt, (parse_input(fmt, text) for text in self.listed))
        special = [x for x, _ in op.special_cases] if op else []
        return select_inputs(fmt, self._spans(fmt), self.sample, self.seed, special)

    def _spans(self, fmt: Format) -> Spans:
        if self.range is not None:
            with located(f"--range {self.range}"):
                return spans.by_value(fmt, *map(parse_real, _ends(self.range, "-1:1")))
        if self.bits is not None:
            with located(f"--bits {self.bits}"):
                return spans.by_bits(fmt, *map(parse_bits, _ends(self.bits, "0x0:0x3f800000")))
        return self.within or spans.everything(fmt)


def _ends(text: str, example: str) -> list[str]:
    if len(ends := text.split(":")) != 2:
        raise UsageError(f"write two ends with a colon between them, as in {example}")
    return ends


def _read_inputs(path: Path, fmt: Format) -> list[int]:
    """One a line. `#` starts a comment."""
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    inputs = []
    for number, line in enumerate(lines, start=1):
        if text := line.partition("#")[0].strip():
            with located(f"{path}, line {number}"):
                inputs.append(parse_input(fmt, text))
    if not inputs:
        raise UsageError(f"{path} lists no inputs")
    return inputs
