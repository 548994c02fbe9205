"""Carries out a plan's checks."""

import time

from fpcheck.results.assemble import assemble
from fpcheck.results.model import Result
from fpcheck.runs.plan import Check
from fpcheck.runs.progress import Progress
from fpcheck.sweep.pool import Pool
from fpcheck.sweep.shards import deal


def run_check(check: Check, shards: int, pool: Pool, progress: Progress) -> Result:
    job, started = check.job, time.perf_counter()
    summary = job.empty_summary()
    with progress.sweeping(check.title, job.inputs.size) as on_progress:
        for part in pool.sweep(job, deal(job.inputs.block_count, shards)):
            summary = summary.merge(part)
            on_progress(summary.covered)
            if job.fail_fast and summary.has_unexcused_failure:
                break
    return assemble(job, summary, check.tolerance, check.origin, time.perf_counter() - started)
