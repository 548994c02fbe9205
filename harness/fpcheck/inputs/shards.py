"""Splits batches into shards, and shards into tasks for workers."""

from typing import TypeAlias

Task: TypeAlias = list[range]  # Of batch numbers.

# Neighbouring inputs cost alike (half of log's are NaN), so a shard takes ranges from all over.
_RANGES_PER_SHARD = 16
# Fewer tasks would leave workers idle, and more would only add overhead.
_FEWEST_TASKS, _MOST_TASKS = 16, 64
_GPU_TASKS = 8


def split_into_tasks(
    batch_count: int, shards: int, only: int | None = None, on_gpu: bool = False
) -> list[Task]:
    """The tasks of all shards, or of `only` one. Each is a shard, part of one, or several."""
    length = max(1, batch_count // (shards * _RANGES_PER_SHARD))
    ranges = [range(b, min(b + length, batch_count)) for b in range(0, batch_count, length)]
    if only is not None:
        ranges, shards = ranges[only::shards], 1
    shards = min(shards, max(len(ranges), 1))
    fewest, most = (_GPU_TASKS, _GPU_TASKS) if on_gpu else (_FEWEST_TASKS, _MOST_TASKS)
    groups, parts = min(shards, most), -(-fewest // shards)
    tasks: list[Task] = [[] for _ in range(groups * parts)]
    for number, batches in enumerate(ranges):
        turn, shard = divmod(number, shards)
        tasks[shard * groups // shards * parts + turn % parts].append(batches)
    return [task for task in tasks if task]
