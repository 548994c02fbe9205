"""This runs a command with an emulated GPU: python tests/gpu_emulator COMMAND [ARGUMENT...]"""

import os
import sys
from pathlib import Path

if __name__ == "__main__":
    sys.path[0] = str(Path(__file__).resolve().parent.parent)  # The folder that holds the package.
    import gpu_emulator
    from gpu_emulator.toolchain import CompileError

    if not (command := sys.argv[1:]):
        sys.exit("usage: python tests/gpu_emulator COMMAND [ARGUMENT...]")
    try:
        gpu_emulator.install()  # The command itself would pass over a failure here.
        os.execvpe(command[0], command, os.environ | gpu_emulator.variables())
    except CompileError as error:
        sys.exit(str(error))
    except OSError as error:
        sys.exit(f"cannot run {command[0]} on the GPU emulator: {error}")
