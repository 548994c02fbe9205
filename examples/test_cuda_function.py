"""A CUDA intrinsic, held to the bound in NVIDIA's guide."""

from pathlib import Path
from typing import Any

import pytest

TARGET = f"{Path(__file__).with_name('fast_exp.cu')}:fast_exp"


@pytest.mark.gpu
def test_fast_exp_on_a_sample(assert_conforms: Any) -> None:
    assert_conforms("exp", TARGET, range=(-80, 80), sample=100_000, profile="cuda-fast")


@pytest.mark.real_gpu
def test_fast_exp_on_every_input(assert_conforms: Any) -> None:
    assert_conforms("exp", TARGET, range=(-80, 80), profile="cuda-fast")
