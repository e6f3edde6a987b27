"""Errors and warnings about input, each with its place and its remedy."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from pathlib import Path


@dataclass(frozen=True)
class Place:
    """Where a value was written."""

    file: str | None = None
    line: int | None = None
    sheet: str | None = None
    cell: str | None = None
    field: str | None = None
    folder: Path | None = None
    """What a path written at this place is relative to."""

    def named(self, field: str) -> "Place":
        return replace(self, field=field)

    def __str__(self) -> str:
        parts = [self.file or ""]
        if self.sheet:
            parts.append(f"sheet '{self.sheet}'")
        if self.line:
            parts.append(f"{'row' if self.sheet else 'line'} {self.line}")
        if self.cell:
            parts.append(f"cell {self.cell}")
        return ": ".join(filter(None, [", ".join(filter(None, parts)), self.field]))


@dataclass(frozen=True)
class Finding:
    """One thing that is wrong or doubtful."""

    place: Place
    message: str
    remedy: str = ""

    def __str__(self) -> str:
        text = f"{self.message}. {self.remedy}".rstrip()
        text = f"{self.place}: {text}" if str(self.place) else text
        # Users' text is quoted in it, and must not be able to steer a terminal.
        return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda match: repr(match[0])[1:-1], text)

    def to_json(self) -> dict[str, str | int | None]:
        place = self.place
        where = {"file": place.file, "line": place.line, "sheet": place.sheet, "cell": place.cell}
        return {**where, "field": place.field, "message": self.message, "remedy": self.remedy}


class InputError(ValueError):
    """The input cannot be used. `findings` holds every problem that was found."""

    def __init__(self, findings: Iterable[Finding]) -> None:
        self.findings = list(findings)
        super().__init__(self.findings)

    def __str__(self) -> str:
        return "\n".join(map(str, self.findings))


def refuse(place: Place, message: str, remedy: str = "") -> InputError:
    return InputError([Finding(place, message, remedy)])


@dataclass
class Findings:
    """Gathers problems, so that the user gets all of them at once."""

    errors: list[Finding] = field(default_factory=list)
    warnings: list[Finding] = field(default_factory=list)

    def error(self, place: Place, message: str, remedy: str = "") -> None:
        self.errors.append(Finding(place, message, remedy))

    def warn(self, place: Place, message: str, remedy: str = "") -> None:
        self.warnings.append(Finding(place, message, remedy))

    @contextmanager
    def collect(self) -> Iterator[None]:
        """Record an InputError raised in the block, and carry on after it."""
        try:
            yield
        except InputError as error:
            self.errors.extend(error.findings)

    def raise_errors(self) -> None:
        if self.errors:
            unique = dict.fromkeys(self.errors)
            raise InputError(sorted(unique, key=lambda found: (found.place.file or "", found.place.line or 0)))


def closest(word: str, options: Iterable[str]) -> str | None:
    by_folded = {option.casefold(): option for option in options}
    folded = word.casefold()[:100]
    matches = get_close_matches(folded, by_folded, n=1, cutoff=0.6)
    matches = matches or [option for option in by_folded if len(folded) > 2 and folded in option]
    return by_folded[matches[0]] if matches else None


def did_you_mean(word: str, options: Iterable[str]) -> str:
    match = closest(word, options)
    return f"Did you mean '{match}'?" if match else ""


def suggest(word: str, options: Iterable[str], otherwise: str = "") -> str:
    """The nearest of `options`, or a list of them."""
    names = list(options)
    if not names:
        return otherwise
    return did_you_mean(word, names) or f"Use one of: {listed(names, most=20)}."


def listed(items: Iterable[object], most: int = 6) -> str:
    texts = [str(item) for item in items]
    more = f" and {len(texts) - most} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + more


def quoted(value: object) -> str:
    """A user's value, short enough for a message."""
    if isinstance(value, dict):
        return "a mapping"
    if isinstance(value, list | tuple):
        return "a list"
    text = str(value)
    return repr(text if len(text) <= 60 else text[:57] + "...")
