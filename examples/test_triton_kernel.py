"""A Triton kernel."""

from pathlib import Path
from typing import Any

import pytest


@pytest.mark.real_gpu("torch", "triton")
def test_triton_sigmoid(assert_conforms: Any) -> None:
    target = f"{Path(__file__).with_name('triton_sigmoid.py')}:sigmoid"
    assert_conforms("sigmoid", target, arrays="torch-cuda", profile="torch-testing")
