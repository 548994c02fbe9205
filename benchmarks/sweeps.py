"""Full sweeps beside the two baselines and the op alone. Usage: sweeps.py [OP...]"""

import subprocess
import sys
from statistics import geometric_mean

from timing import (
    HERE,
    SCRATCH,
    header,
    nanoseconds_an_input,
    row,
    run_seconds,
    seconds,
    start_up_seconds,
)

OPS = sys.argv[1:] or ["exp", "log", "sin", "tanh", "erf"]


def c_checker(op: str) -> list[str]:
    program = SCRATCH / f"checker-{op}"
    flags = ["-O3", "-march=native", "-fopenmp", "-fno-plt", f"-DOP={op}"]
    subprocess.run(["cc", *flags, HERE / "checker.c", "-o", program, "-lm"], check=True)
    return [str(program)]


def numpy_script(op: str) -> list[str]:
    return [sys.executable, str(HERE / "numpy_script.py"), op]


for target, name, baseline in ("libm", "C checker", c_checker), ("numpy", "script", numpy_script):
    header(
        *(f"op ({target})", "op alone, s", f"{name}, s", "fpcheck, s", "start-up, s", "speed-up"),
        *(f"{name}'s checking, ns", "fpcheck's checking, ns"),
    )
    speed_ups, their_costs, our_costs = [], [], []
    for op in OPS:
        command, start_up = baseline(op), start_up_seconds(op, target)
        theirs = seconds(*command)
        # The checking cost is a small difference of these two, so they alternate and repeat.
        pairs = [
            (seconds(*command, "alone"), run_seconds(op, "--target", target, "--shards", "48"))
            for _ in range(2 if target == "libm" else 1)
        ]
        alone, ours = map(min, zip(*pairs, strict=True))
        speed_ups.append(theirs / ours)
        their_costs.append(nanoseconds_an_input(theirs - alone))
        our_costs.append(nanoseconds_an_input(ours - alone - start_up))
        row(op, alone, theirs, ours, start_up, speed_ups[-1], their_costs[-1], our_costs[-1])
    # Noise can make a small difference negative, so the costs are summed, not multiplied.
    print(f"\nSpeed-up, geometric mean: {geometric_mean(speed_ups):.2f}x.", end=" ")
    print(f"Checking, over all ops: {sum(their_costs) / sum(our_costs):.1f}x cheaper.")
