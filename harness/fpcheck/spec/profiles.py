"""Chooses a check's tolerance from the options, the profiles and the defaults."""

from dataclasses import dataclass, replace

from fpcheck.exceptions import UnavailableError
from fpcheck.formats.format import FLOAT32, Format
from fpcheck.spec.op import Op
from fpcheck.spec.profile import Profile
from fpcheck.spec.profile_file import load_profile
from fpcheck.spec.tolerance import Bound, ComplexError, Tolerance

__all__ = ["Profile", "ToleranceChoice", "load_profile"]

_EXACT = (Bound(steps=0),)
_NO_POLICIES = Profile("", "")


@dataclass(frozen=True)
class ToleranceChoice:
    """What the user asked for. A bound replaces a profile's bounds and keeps its policies."""

    bound: Bound | None = None
    profile: Profile | None = None
    allow_flush: bool = False
    complex_error: ComplexError = "norm"

    def resolve(
        self,
        op: Op,
        result: Format,
        target_profile: str | None,
        source: Format | None = None,
        version: str | None = None,
    ) -> Tolerance:
        """The tolerance of one check. The input's format, `source`, is by default the result's.

        The target's own profile holds as far as it describes the `version` of its library.
        A profile that the user named holds whole.
        """
        profile, source, preface = self.profile, source or result, ""
        if target_profile and not profile and (result.is_integer or not self.bound):
            whole = load_profile(target_profile)
            profile = whole.for_release(version) if version else whole
            if whole.tolerance(op, result) and not profile.entries:
                described = whole.versions["bounds"]
                preface = f"{whole.name}'s bounds are for versions {described}, not {version}, so "
        policies = profile or _NO_POLICIES
        if result.is_integer:
            outcomes = policies.open_cases(op)
            origin = f"; open cases by {profile.name}" if profile and outcomes else ""
            exact = Tolerance(_EXACT, f"integers are compared exactly{origin}", open_cases=outcomes)
            flushes = not source.is_integer and (self.allow_flush or policies.flushes(source))
            return exact.allowing_flush(inputs=flushes, results=False)
        if op.kind == "predicate":
            exact = Tolerance(_EXACT, "a predicate is compared exactly")
            exact = policies.with_special_inputs(exact, op)
            return exact.allowing_flush() if self.allow_flush or policies.flushes(source) else exact
        published = policies.tolerance(op, result)
        if self.profile and not (published or self.bound):
            raise UnavailableError(
                f"the profile {self.profile.name} has no bound for {op.name} in {result.name}"
                + f", rounding {result.rounding}" * (result.rounding != "nearest")
                + "; give one with --ulp or --steps"
            )
        chosen = Tolerance((self.bound,), "as given in the options") if self.bound else published
        tolerance = policies.with_policies(chosen or _fallback(op, result), op, source, result)
        measure = self.complex_error if result.is_complex else None
        tolerance = replace(tolerance, source=preface + tolerance.source, complex_error=measure)
        return tolerance.allowing_flush() if self.allow_flush else tolerance


def _fallback(op: Op, result: Format) -> Tolerance:
    """The default where the target publishes none. It borrows OpenCL's bounds, not its policies."""
    if op.correctly_rounded:
        return Tolerance(_EXACT, "IEEE 754 arithmetic is correctly rounded")
    ulp = 16.0 if result.width >= FLOAT32.width else 1.0
    last_resort = Tolerance((Bound(ulp=ulp),), "fpcheck's default, as no bound is published")
    return load_profile("opencl").tolerance(op, result) or last_resort
