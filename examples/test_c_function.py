"""A scalar C function. Its two roundings keep it within 1.5 ULP."""

import subprocess
from pathlib import Path
from typing import Any

import pytest


@pytest.mark.needs("cc")
def test_my_rsqrt(assert_conforms: Any, tmp_path: Path) -> None:
    source, library = Path(__file__).with_name("rsqrt.c"), tmp_path / "rsqrt.so"
    subprocess.run(["cc", "-O2", "-shared", "-fPIC", source, "-o", library, "-lm"], check=True)
    assert_conforms("rsqrt", f"{library}:my_rsqrt", ulp=1.5)
