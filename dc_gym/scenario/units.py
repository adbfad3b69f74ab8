"""Rates, sizes and durations as the fields of a document."""

import math
from typing import Annotated

from pydantic import BeforeValidator, PlainSerializer

from dc_gym.files.quantities import BITS_PER_SECOND as BITS_PER_SECOND
from dc_gym.files.quantities import BYTES as BYTES
from dc_gym.files.quantities import DIMENSIONS as DIMENSIONS
from dc_gym.files.quantities import NANOSECONDS as NANOSECONDS
from dc_gym.files.quantities import Dimension as Dimension


def format_seconds(seconds: float) -> str:
    return NANOSECONDS.format(round(seconds * 1e9))


def seconds_text(seconds: float) -> str:
    """A measured time: two decimals, and more where a flow's would show none of its digits."""
    decimals = 2 - math.floor(math.log10(seconds)) if 0 < seconds < 0.1 else 2
    return f"{seconds:.{decimals}f}"


Rate = Annotated[
    int,
    BeforeValidator(lambda text: BITS_PER_SECOND.parse(text)),
    PlainSerializer(BITS_PER_SECOND.format, return_type=str),
]
Size = Annotated[
    int,
    BeforeValidator(lambda text: BYTES.parse(text)),
    PlainSerializer(BYTES.format, return_type=str),
]
Duration = Annotated[
    float,
    BeforeValidator(lambda text: NANOSECONDS.parse(text) / 1e9),
    PlainSerializer(format_seconds),
]
# Like Duration, but it may be zero: a start time, a gap, a link's delay.
Delay = Annotated[
    float,
    BeforeValidator(lambda text: NANOSECONDS.parse(text, allow_zero=True) / 1e9),
    PlainSerializer(format_seconds),
]
