"""Runs a job in worker processes, here or on a cluster, and survives their crashes."""
