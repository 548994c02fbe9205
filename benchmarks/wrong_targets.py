"""Targets that are wrong everywhere, and a right one that is called in the same way."""

from typing import Any

import numpy as np


def right(x: Any) -> Any:
    return np.exp(x)


def zeros(x: Any) -> Any:
    return np.zeros_like(x)


def nans(x: Any) -> Any:
    return np.full_like(x, np.nan)


def its_input(x: Any) -> Any:
    return x


def noise(x: Any) -> Any:
    return (x.view(np.uint32) * np.uint32(0x9E3779B1)).view(np.float32)


def seven_steps_off(x: Any) -> Any:
    return (np.exp(x).view(np.uint32) + np.uint32(7)).view(np.float32)
