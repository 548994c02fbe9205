"""Brings the summaries of shards that the first release stored into today's layout."""

from typing import Any

import numpy as np
from msgspec.structs import replace

from fpcheck.formats.names import stored_format
from fpcheck.results.model import Shard

_FIRST_PROPERTIES = "monotonic", "symmetric", "bounded", "exact"  # Each had a row of two arrays.
_SECOND_ARGUMENTS = {
    "input": "partner",
    "other_input": "other_partner",
    "first": "partner_first",
    "last": "partner_last",
}


def upgraded(shard: Shard, dtype: str) -> Shard:
    """The same shard, with a part for each analysis, and a pattern for each argument."""
    if shard.info.analyses:
        return shard
    old: dict[str, Any] = dict(shard.summary)
    for name, values in shard.summary.items():
        record, _, field = name.rpartition(".")
        if field in _SECOND_ARGUMENTS:
            second = shard.summary[f"{record}.{_SECOND_ARGUMENTS[field]}"]
            old[name] = np.moveaxis(np.array([values, second], np.uint64), 0, -1)
    judged = "integer_division" if stored_format(dtype).is_integer else "accuracy"
    lists = {f"{judged}.{name}": values for name, values in old.items()}
    # One count stood for all the properties together, and only its total is ever reported.
    excused = old["rule_counts.excused_violations"]
    for name in shard.info.properties:
        row = _FIRST_PROPERTIES.index(name)
        own = (key for key in old if key.startswith(("violations.", "witnesses.")))
        lists |= {f"{name}.{key}": old[key][row] for key in own}
        lists[f"{name}.comparisons"], lists[f"{name}.excused_by_rule"], excused = 0, excused, 0
    analyses = [judged, *shard.info.properties]
    return replace(
        shard, summary=lists, info=replace(shard.info, analyses=analyses, counts_comparisons=False)
    )
