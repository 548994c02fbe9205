"""A function that torch.compile fuses, held to torch.testing's own tolerance."""

from typing import Any

import pytest


@pytest.mark.needs("c++")
@pytest.mark.imports("torch")
@pytest.mark.slow
def test_compiled_sigmoid(assert_conforms: Any) -> None:
    import torch

    @torch.compile(dynamic=True)
    def sigmoid(x: torch.Tensor) -> torch.Tensor:
        return 1 / (1 + torch.exp(-x))

    assert_conforms("sigmoid", sigmoid, arrays="torch", profile="torch-testing")
