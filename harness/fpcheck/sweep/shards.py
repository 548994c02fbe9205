"""Deals blocks into shards, and shards into tasks for workers."""

from typing import TypeAlias

Task: TypeAlias = list[range]  # Of block numbers.

# Neighbouring inputs cost alike (half of log's are NaN), so a shard takes stripes from all over.
_STRIPES_PER_SHARD = 16
# Fewer tasks would leave workers idle, and more would only add overhead.
_FEWEST_TASKS, _MOST_TASKS = 16, 128


def deal(block_count: int, shards: int) -> list[Task]:
    """Each task is a shard, part of one, or several neighbouring ones."""
    shards = min(shards, block_count)
    stripe = max(1, block_count // (shards * _STRIPES_PER_SHARD))
    stripes = [range(b, min(b + stripe, block_count)) for b in range(0, block_count, stripe)]
    parts = -(-_FEWEST_TASKS // shards)
    tasks: list[Task] = [[] for _ in range(min(shards, _MOST_TASKS) * parts)]
    for number, blocks in enumerate(stripes):
        turn, shard = divmod(number, shards)
        tasks[shard * min(shards, _MOST_TASKS) // shards * parts + turn % parts].append(blocks)
    return [task for task in tasks if task]
