"""Python imports this as it starts, if its folder is on PYTHONPATH. It installs the emulator."""

import sys
from pathlib import Path

# The tests' folder is on the path only for this import, so that its other modules hide nothing.
sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
import gpu_emulator

del sys.path[0]
if gpu_emulator.is_active():
    gpu_emulator.install()
