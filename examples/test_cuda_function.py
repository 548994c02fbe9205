"""A CUDA intrinsic, held to the bound in NVIDIA's guide."""

from pathlib import Path
from typing import Any

import pytest


@pytest.mark.real_gpu
def test_fast_exp(assert_conforms: Any) -> None:
    target = f"{Path(__file__).with_name('fast_exp.cu')}:fast_exp"
    assert_conforms("exp", target, range=(-80, 80), profile="cuda-fast")
