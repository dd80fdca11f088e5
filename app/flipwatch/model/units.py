"""Read and write sizes, durations, dollars and times as people spell them."""

import re
from datetime import UTC, datetime
from decimal import Decimal

LATEST_TIME = 2**32
"""In seconds since the epoch: the year 2106."""

_SIZE = re.compile(r"(\d{1,3}(?:,\d{3})+|\d+(?:_\d+)*(?:\.\d+)?|\.\d+) ?([kmb]?)", re.IGNORECASE)
_SCALES = {"": 1, "k": 10**3, "m": 10**6, "b": 10**9}
_LARGEST_SIZE = 10**15
_DURATION_PART = re.compile(r"(\d+(?:\.\d+)?) ?(d|hr|h|min|m|sec|s) ?", re.IGNORECASE)
_SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_DOLLARS = re.compile(r"\$?(\d{1,3}(?:,\d{3})+(?:\.\d+)?|\d{1,12}(?:\.\d+)?|\.\d+)")


def parse_size(text: str) -> int:
    if match := _SIZE.fullmatch(text.strip()):
        size = Decimal(match[1].replace(",", "")) * _SCALES[match[2].lower()]
        is_ambiguous = "." in match[1] and not match[2]  # 150.000 is 150,000 in much of the world
        if 0 < size <= _LARGEST_SIZE and size == int(size) and not is_ambiguous:
            return int(size)
    raise ValueError(f"{text!r} is not a size; write it like 150000, 150k or 1.5M")


def parse_duration(text: str) -> float:
    if not _DURATION_PART.sub("", text.strip()):
        parts = _DURATION_PART.findall(text)
        if seconds := sum(float(amount) * _SECONDS[unit[0].lower()] for amount, unit in parts):
            return seconds
    raise ValueError(f"{text!r} is not a duration; write it like 90s, 45m or 1h30m")


def parse_dollars(text: str) -> float:
    if (match := _DOLLARS.fullmatch(text.strip())) and (dollars := float(match[1].replace(",", ""))):
        return dollars
    raise ValueError(f"{text!r} is not an amount of dollars; write it like 5 or 12.50")


def format_size(size: float) -> str:
    """Three significant figures: 950, 1.8K, 124K, 1.48M."""
    if abs(size) < 999.5:
        return f"{size:.0f}"
    if abs(size) < 999_500:
        return f"{size / 1e3:.3g}K"
    if abs(size) < 999_500_000:
        return f"{size / 1e6:.3g}M"
    return f"{size / 1e9:,.2f}B"


def format_dollars(dollars: float | None) -> str:
    if dollars is None:
        return "price unknown"
    return "<$0.01" if 0 < dollars < 0.005 else f"${dollars:,.2f}"


def format_duration(seconds: float) -> str:
    """Rounded for reading: 45 s, 14 min, 2 h 05 min, 3 d."""
    if seconds < 90:
        return f"{seconds:.0f} s"
    minutes = round(seconds / 60)
    if minutes < 60:
        return f"{minutes} min"
    return f"{minutes // 60} h {minutes % 60:02} min" if minutes < 48 * 60 else f"{minutes // (24 * 60)} d"


def format_stopwatch(seconds: float) -> str:
    minutes, second = divmod(max(0, int(seconds)), 60)
    hours, minute = divmod(minutes, 60)
    return f"{hours}:{minute:02}:{second:02}" if hours else f"{minute}:{second:02}"


def utc_time(at: float) -> datetime:
    return datetime.fromtimestamp(min(max(at, 0), LATEST_TIME), UTC)


def format_clock(at: float) -> str:
    """The local time of day, or nothing where the source has no times."""
    return f"{utc_time(at).astimezone():%H:%M:%S}" if at else ""


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
