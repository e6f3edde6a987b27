"""Column widths for formats with fixed pages."""

import math
import unicodedata

from siteopt.reporting.content import Table, text_of


def letters(text: str) -> int:
    """Its width, with East Asian characters as two."""
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in text)


def column_shares(table: Table, room_letters: float) -> list[float]:
    """Each column first gets its longest word, and then the narrow ones their whole texts."""
    least, most = [], []
    for index, header in enumerate(table.headers):
        texts = [text_of(row[index]) for row in table.rows]
        words = [
            *header.split(),
            *(texts if table.numeric[index] else (word for text in texts for word in text.split())),
        ]
        least.append(2.5 + min(24, max(map(letters, words), default=1)))
        most.append(max(least[-1], 3 + min(70, max(map(letters, [header, *texts])))))
    # The level to which the wider columns can be filled.
    level = next(
        (
            n
            for n in range(75, 0, -1)
            if sum(min(high, max(low, n)) for low, high in zip(least, most, strict=True)) <= room_letters
        ),
        0,
    )
    widths = [min(high, max(low, level)) for low, high in zip(least, most, strict=True)]
    return [width / sum(widths) for width in widths]


def line_count(text: str, room_letters: float) -> int:
    """Once it is wrapped."""
    lines, used, room = 1, -1, max(1, int(room_letters))
    for size in map(letters, text.split()):
        if used >= 0 and used + 1 + size > room:
            lines, used = lines + 1, -1
        lines += math.ceil(size / room) - 1
        used += 1 + (size - 1) % room + 1
    return lines
