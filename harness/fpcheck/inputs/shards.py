"""Deals blocks into shards, and shards into tasks for workers."""

from typing import TypeAlias

Task: TypeAlias = list[range]  # Of block numbers.

# Neighbouring inputs cost alike (half of log's are NaN), so a shard takes stripes from all over.
_STRIPES_PER_SHARD = 16
# Fewer tasks would leave workers idle, and more would only add overhead.
_FEWEST_TASKS, _MOST_TASKS = 16, 64
_GPU_TASKS = 8


def split_into_tasks(
    block_count: int, shards: int, only: int | None = None, on_gpu: bool = False
) -> list[Task]:
    """The tasks of all shards, or of `only` one. Each is a shard, part of one, or several."""
    stripe = max(1, block_count // (shards * _STRIPES_PER_SHARD))
    stripes = [range(b, min(b + stripe, block_count)) for b in range(0, block_count, stripe)]
    if only is not None:
        stripes, shards = stripes[only::shards], 1
    shards = min(shards, max(len(stripes), 1))
    fewest, most = (_GPU_TASKS, _GPU_TASKS) if on_gpu else (_FEWEST_TASKS, _MOST_TASKS)
    groups, parts = min(shards, most), -(-fewest // shards)
    tasks: list[Task] = [[] for _ in range(groups * parts)]
    for number, blocks in enumerate(stripes):
        turn, shard = divmod(number, shards)
        tasks[shard * groups // shards * parts + turn % parts].append(blocks)
    return [task for task in tasks if task]
