"""Rates, sizes and durations as people write them: `50Mbit`, `32kB`, `20ms`."""

import re
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

_QUANTITY = re.compile(r"\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,2})?)\s*([A-Za-zµμ/]*)\s*")


@dataclass(frozen=True)
class Dimension:
    """One kind of quantity, counted in whole base units so that values round-trip exactly."""

    name: str
    example: str
    units: dict[str, int]  # written back in these; smallest first
    synonyms: dict[str, int]
    maximum: int
    grain: int = 1  # amounts are multiples of this, unless they are written finer

    def parse(self, text: object, *, allow_zero: bool = False) -> int:
        match = _QUANTITY.fullmatch(str(text)) if len(str(text)) <= 64 else None
        if match is None:
            raise ValueError(f"{text!r:.60} is not a {self.name}; write it like {self.example}")
        number, unit = Decimal(match[1]), match[2]
        exact = number * self._scale(unit, text) if number or unit else Decimal(0)
        # The endless digits of a computed number, like a third of a second, are not meant finely.
        grain = self.grain if exact != int(exact) and exact >= 1000 * self.grain else 1
        amount = round(exact / grain) * grain
        if number < 0 or (amount == 0 and not allow_zero):
            bound = "zero or more" if allow_zero else "above zero"
            raise ValueError(f"must be {bound}, not {text}; write it like {self.example}")
        if amount > self.maximum:
            raise ValueError(f"{text} is past the limit of {self.format(self.maximum)}; lower it")
        return amount

    def format(self, amount: int) -> str:
        unit = next(u for u in reversed(self.units) if amount % self.units[u] == 0)
        return f"{amount // self.units[unit]}{unit}"

    def knows(self, text: object) -> bool:
        match = _QUANTITY.fullmatch(str(text))
        return match is not None and match[2].lower() in self._scales

    def grain_of(self, text: object) -> int:
        """The step between amounts that are written like this one."""
        match = _QUANTITY.fullmatch(str(text))
        scale = self._scales.get(match[2].lower() if match else "", self.grain)
        is_fine = scale < self.grain or self.parse(text, allow_zero=True) % self.grain
        return 1 if is_fine else self.grain

    @cached_property
    def _scales(self) -> dict[str, int]:
        return {unit.lower(): scale for unit, scale in (self.units | self.synonyms).items()}

    def _scale(self, unit: str, text: object) -> int:
        choices = ", ".join(self.units)
        if not unit:
            raise ValueError(f"{text} has no unit; write it like {self.example} ({choices})")
        # Letter case is free, except where it is all that tells bits from bytes.
        if unit.lower() not in self._scales or re.fullmatch(r"[KMG]b|[kKMG]?Bps", unit):
            raise ValueError(f"{unit!r} is not a unit of {self.name}; use one of {choices}")
        return self._scales[unit.lower()]


_PREFIXES = {"": 1, "k": 10**3, "M": 10**6, "G": 10**9}
_FRACTIONS = {"": 10**9, "m": 10**6, "u": 10**3, "n": 1, "milli": 10**6, "micro": 10**3, "nano": 1}


def _spelled_out(word: str, prefixes: dict[str, int]) -> dict[str, int]:
    return {prefix + word + end: scale for prefix, scale in prefixes.items() for end in ("", "s")}


BITS_PER_SECOND = Dimension(
    "rate",
    "50Mbit",
    {f"{prefix}bit": scale for prefix, scale in _PREFIXES.items()},
    {prefix + unit: scale for prefix, scale in _PREFIXES.items() for unit in ("bit/s", "bps")},
    maximum=10**13,
)
BYTES = Dimension(
    "size",
    "32kB",
    {f"{prefix}B": scale for prefix, scale in _PREFIXES.items()},
    {"KiB": 2**10, "MiB": 2**20, "GiB": 2**30}
    | _spelled_out("byte", {**_PREFIXES, "kilo": 10**3, "mega": 10**6, "giga": 10**9}),
    maximum=10**13,
)
NANOSECONDS = Dimension(
    "time",
    "20ms",
    {"ns": 1, "us": 10**3, "ms": 10**6, "s": 10**9},
    {
        "\N{MICRO SIGN}s": 10**3,
        "\N{GREEK SMALL LETTER MU}s": 10**3,
        **_spelled_out("sec", _FRACTIONS),
        **_spelled_out("second", _FRACTIONS),
        **dict.fromkeys(("min", "mins", "minute", "minutes"), 60 * 10**9),
        **dict.fromkeys(("h", "hour", "hours"), 3600 * 10**9),
    },
    maximum=7 * 86_400 * 10**9,
    grain=10**3,
)
DIMENSIONS = (BITS_PER_SECOND, BYTES, NANOSECONDS)
