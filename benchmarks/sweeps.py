"""Full sweeps beside the two baselines and the op alone. Usage: sweeps.py [--full] [OP...]

Without --full, the baselines and the op alone run one batch in seven, evenly spread, and their
time after start-up is scaled. fpcheck always sweeps everything.
"""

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

STRIDE = 1 if "--full" in sys.argv else 7
OPS = [name for name in sys.argv[1:] if name != "--full"] or ["exp", "log", "sin", "tanh", "erf"]


def c_checker(op: str) -> list[str]:
    program = SCRATCH / f"checker-{op}"
    flags = ["-O3", "-march=native", "-fopenmp", "-fno-plt", f"-DOP={op}"]
    subprocess.run(["cc", *flags, HERE / "checker.c", "-o", program, "-lm"], check=True)
    return [str(program)]


def numpy_script(op: str) -> list[str]:
    return [sys.executable, str(HERE / "numpy_script.py"), op]


def full_seconds(command: list[str], *mode: str, repeats: int = 1) -> tuple[float, float]:
    """A baseline's start-up, and its time after that for all inputs."""
    start_up = seconds(*command, str(1 << 17), *mode, repeats=2)
    return start_up, STRIDE * (seconds(*command, str(STRIDE), *mode, repeats=repeats) - start_up)


for target, name, baseline in ("libm", "C checker", c_checker), ("numpy", "script", numpy_script):
    header(
        *(f"op ({target})", "op alone, s", f"{name}, s", "fpcheck, s", "start-up, s", "speed-up"),
        *(f"{name}'s checking, ns", "fpcheck's checking, ns"),
    )
    speed_ups, their_costs, our_costs = [], [], []
    for op in OPS:
        command, start_up = baseline(op), start_up_seconds(op, target)
        their_start_up, their_sweep = full_seconds(command)
        theirs, alone = their_start_up + their_sweep, full_seconds(command, "alone", repeats=2)[1]
        ours = run_seconds(op, "--target", target, "--shards", "48")
        speed_ups.append(theirs / ours)
        their_costs.append(nanoseconds_an_input(their_sweep - alone))
        our_costs.append(nanoseconds_an_input(ours - alone - start_up))
        row(op, alone, theirs, ours, start_up, speed_ups[-1], their_costs[-1], our_costs[-1])
    # Noise can make a small difference negative, so the costs are summed, not multiplied.
    print(f"\nSpeed-up, geometric mean: {geometric_mean(speed_ups):.2f}x.", end=" ")
    print(f"Checking, over all ops: {sum(their_costs) / sum(our_costs):.1f}x cheaper.")
