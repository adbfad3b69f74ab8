"""The time of a log line, in the formats that Spark, Dask, PyTorch, Kubernetes and syslog write."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Literal

_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_MONTH = f"(?P<name>{'|'.join(_MONTHS)})"
_CLOCK = re.compile(
    r"(?:(?<![\d:.])|(?<=/\d{4}:))(?P<hour>\d\d?):(?P<minute>\d\d):(?P<second>\d\d)"
    r"(?:[.,](?P<fraction>\d{1,9}))?(?: (?P<half>[AP]M))?"
    r"(?: ?(?P<sign>[+-])(?P<zone_hours>[01]\d):?(?P<zone_minutes>[0-5]\d)\b)?",
    re.ASCII,
)
_DATES = [
    re.compile(rf"(?<!\d){pattern},?[ T:_]+$", re.ASCII)
    for pattern in (
        r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",
        r"(?P<month>\d\d?)/(?P<day>\d\d?)/(?P<year>\d{4})",
        r"(?P<day>\d\d?)\.(?P<month>\d\d?)\.(?P<year>\d{4})",
        r"(?P<year>\d\d)[-/](?P<month>\d\d)[-/](?P<day>\d\d)",  # Spark's default
        rf"(?P<day>\d\d?)[ /-]{_MONTH}[ /-](?P<year>\d{{4}})",
        rf"{_MONTH} +(?P<day>\d\d?)(?:,? (?P<year>\d{{4}}))?",
        r"\b[IWEF](?P<month>\d\d?)(?P<day>\d\d)",  # glog; c10d does not pad the month
    )
]
_EPOCH = re.compile(r'(?:^\[?|"(?i:ts|time|timestamp)": ?)(1\d{9})\.?(\d{3})?\d*\b', re.ASCII)
_LOOKS_BACK = re.compile(r"\btime {6}: ")  # in torchrun's closing summary
_PREFIX_CHARACTERS = 120
_LEAP_YEAR = 2000


@dataclass(frozen=True)
class Stamp:
    time: datetime  # in UTC where the line names its zone
    lacks: Literal["year", "date"] | None = None

    def near(self, reference: datetime) -> datetime:
        """The time, with what the line leaves out chosen to lie nearest to `reference`."""
        if self.lacks is None:
            return self.time
        days = (reference - self.time) / timedelta(days=1)
        if self.lacks == "date":
            return self.time + timedelta(days=round(days))
        year = self.time.year + round(days / 365.25)
        return self.time.replace(year=year, day=1) + timedelta(days=self.time.day - 1)


def read_stamp(line: str) -> Stamp | None:
    prefix = line if line.startswith("{") else line[:_PREFIX_CHARACTERS]
    if epoch := _EPOCH.search(prefix):
        time = datetime.fromtimestamp(float(f"{epoch[1]}.{epoch[2] or 0}"), UTC)
        return Stamp(time.replace(tzinfo=None))
    if not (clock := _CLOCK.search(prefix)) or _LOOKS_BACK.search(prefix):
        return None
    before = prefix[max(0, clock.start() - 24) : clock.start()]
    date = next((found.groupdict() for form in _DATES if (found := form.search(before))), {})
    if not date and prefix[: clock.start()].strip("[ "):
        return None  # a duration, or a time that the message only quotes
    try:
        time = _midnight(date) + _since_midnight(clock)
    except ValueError:
        return None
    return Stamp(time, None if date.get("year") else "year" if date else "date")


def _midnight(date: dict[str, str]) -> datetime:
    year = int(date.get("year") or _LEAP_YEAR)
    year += 2000 * (year < 100)
    if not 1970 <= year < 2200:
        raise ValueError(year)
    month = _MONTHS.index(date["name"]) + 1 if "name" in date else int(date.get("month", 1))
    day = int(date.get("day", 1))
    return datetime(year, day, month) if month > 12 else datetime(year, month, day)


def _since_midnight(clock: re.Match[str]) -> timedelta:
    hours = int(clock["hour"])
    if clock["half"]:
        hours = hours % 12 + 12 * (clock["half"] == "PM")
    seconds = float(f"{clock['second']}.{clock['fraction'] or 0}")
    time = timedelta(hours=hours, minutes=int(clock["minute"]), seconds=seconds)
    if not clock["sign"]:
        return time
    zone = timedelta(hours=int(clock["zone_hours"]), minutes=int(clock["zone_minutes"]))
    return time - zone if clock["sign"] == "+" else time + zone
