"""Start-up, a cold cache, small formats, memory, and targets that are wrong everywhere."""

import resource

from timing import FPCHECK, HERE, SCRATCH, header, row, run_seconds, seconds, start_up_seconds

header("what", "s")
row("`fpcheck --help`", seconds(FPCHECK, "--help", repeats=5))
warm = start_up_seconds("exp", "numpy")
row("start-up", warm)
for dtype in "float16", "bfloat16", "float8_e4m3fn":
    row(f"all of {dtype}, exp", run_seconds("exp", "--dtype", dtype, repeats=3))

right = run_seconds("exp", "--target", f"{HERE}/wrong_targets.py:right")
row("exp, a right target", right)
for name in "zeros", "nans", "its_input", "noise", "seven_steps_off":
    wrong = run_seconds("exp", "--target", f"{HERE}/wrong_targets.py:{name}")
    row(f"exp, {name.replace('_', ' ')} ({wrong / right:.1f}x)", wrong)
for shards in "1", "48", "4800":
    row(f"exp, --shards {shards}", run_seconds("exp", "--shards", shards))
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss

cold = {"FPCHECK_CACHE": str(SCRATCH / "cache")}
first, again = (run_seconds("exp", "--shards", "48", env=cold) for _ in range(2))
row(f"all of exp with a cold cache ({first / again:.1f}x)", first)
for op in "log", "sin", "expm1", "erfc":
    first, again = (run_seconds(op, "--sample", "100", env=cold) for _ in range(2))
    row(f"then for {op}", first - again)
print(f"\nThe largest process of the warm runs took {peak / 1024:.0f} MB.")
