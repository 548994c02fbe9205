"""Which inputs a check has: enumerated, listed or sampled, and cut into batches and shards."""
