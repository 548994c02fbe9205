"""A C function over arrays, in several layouts."""

import subprocess
from pathlib import Path
from typing import Any

import pytest


@pytest.mark.needs("cc")
@pytest.mark.only_on("linux", "x86_64")  # It calls an AVX2 function of glibc's libmvec.
@pytest.mark.parametrize("layout", ["contiguous", "unaligned", "inplace", "shuffled"])
def test_libmvecs_exp(assert_conforms: Any, tmp_path: Path, layout: str) -> None:
    source, library = Path(__file__).with_name("libmvec_exp.c"), tmp_path / "libmvec_exp.so"
    subprocess.run(
        ["cc", "-O2", "-mavx2", "-shared", "-fPIC", source, "-o", library, "-lmvec"], check=True
    )
    # The bound is from https://sourceware.org/glibc/wiki/libmvec.
    assert_conforms("exp", f"{library}:vector_exp[]", ulp=4, layout=layout)
