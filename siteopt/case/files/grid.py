"""Delimited text as a grid of cells."""

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

from siteopt.findings import Place, refuse

_SEPARATORS = ("\t", ";", ",", "|")
_SAMPLE_CHARACTERS = 50_000


@dataclass(frozen=True)
class Grid:
    place: Place
    rows: list[list[str]]
    lines: list[int]
    """The line on which each row starts."""
    separator: str

    def at(self, row: int, column: int | None = None) -> Place:
        line = self.lines[row]
        return replace(self.place, line=line, cell=None if column is None else f"{column_letters(column)}{line}")


def column_letters(index: int) -> str:
    return (column_letters(index // 26 - 1) if index >= 26 else "") + chr(ord("A") + index % 26)


def plain_header(text: str) -> str:
    """`Grid (MW)` and `grid_mw` are the same header."""
    letters = "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    return "_".join(re.findall(r"[^\W_]+", letters.casefold().replace("/", " per ")))


def parse_grid(text: str, place: Place, most_rows: int) -> Grid:
    declared = re.match(r'"?sep=(.)"?\n', text)
    separator = declared[1] if declared else separator_of(text)
    rows, lines = [], []
    for line, cells in _records(text, separator, place):
        if declared and line == 1:
            continue
        rows.append([cell.strip() for cell in cells])
        lines.append(line)
        if len(rows) > most_rows:
            raise refuse(place, f"the file has more than {most_rows:,} rows", "Drop the rows that are not needed.")
    return Grid(place, rows, lines, separator)


def separator_of(text: str) -> str:
    """The separator that splits the most lines into the same number of cells."""

    def regularity(separator: str) -> int:
        try:
            sample = csv.reader(io.StringIO(text[:_SAMPLE_CHARACTERS]), delimiter=separator, skipinitialspace=True)
            widths = Counter(len(cells) for cells in sample if len(cells) > 1)
        except csv.Error:
            return 0
        return max(widths.values(), default=0)

    # On a tie the rarer separator wins, since commas are also decimal marks.
    best = max(_SEPARATORS, key=regularity)
    return best if regularity(best) else ","


def _records(text: str, separator: str, place: Place) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        message = f"this row cannot be read ({error})"
        raise refuse(replace(place, line=line), message, "Look for a quotation mark that is not closed.") from None
