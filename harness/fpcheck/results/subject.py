"""The subject of a result: its op, formats and target, and how they are put in words."""

from typing import NamedTuple


class Subject(NamedTuple):
    """What a result is about. A folder holds one result for each."""

    op: str
    dtype: str
    to: str
    target: str
    layout: str
    rounding: str
    against: tuple[str, str, str] | None = None  # In a diff: the first target, layout and rounding.

    @property
    def sides(self) -> tuple["Subject", ...]:
        """Each of its targets alone. A diff has the first one named, and then its own."""
        if not self.against:
            return (self,)
        return Subject(self.op, self.dtype, self.to, *self.against), self._replace(against=None)

    @property
    def needs_to(self) -> bool:
        """Whether it takes --to to ask for this result's format."""
        is_natural = self.dtype.startswith("complex") or (self.to == "int32" and self.op != "cast")
        return not is_natural and self.to not in (self.dtype, "bool")

    @property
    def options(self) -> dict[str, str]:
        """Those of its formats and manner that are not the defaults, by their keywords."""
        options = {
            "dtype": self.dtype != "float32" and self.dtype,
            "to": self.needs_to and self.to,
            "layout": self.layout != "contiguous" and self.layout,
            "rounding": self.rounding != "nearest" and self.rounding,
        }
        return {name: value for name, value in options.items() if value}

    @property
    def formats(self) -> str:
        return f"{self.dtype} to {self.to}" if self.needs_to else self.dtype

    @property
    def manner(self) -> list[str]:
        """How it was run, where that is not the default."""
        layout = [] if self.layout == "contiguous" else [self.layout]
        return layout if self.rounding == "nearest" else [*layout, f"rounding {self.rounding}"]

    @property
    def runner(self) -> str:
        return ", ".join([self.target, *self.manner])

    @property
    def title(self) -> str:
        subject = f"{self.op} {self.formats}".strip()
        if self.against:
            return f"{subject}: {self.runner} against {self.sides[0].runner}"
        return f"{subject} on {self.runner}"
