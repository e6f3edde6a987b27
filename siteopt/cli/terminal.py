"""Printing. Text is never read as markup, since much of it is the user's."""

import json
import re
import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.table import Table

from siteopt.case.case import Case, origin_of
from siteopt.findings import Finding

_MOST_ALIKE = 5


def console(stderr: bool = False) -> Console:
    shown = Console(stderr=stderr, markup=False, highlight=False, emoji=False)
    if not shown.is_terminal:
        shown.width = 200
    return shown


def table(headers: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int = 1) -> Table:
    """The first `text_columns` are aligned left, and the rest right."""
    grid = Table(box=None, pad_edge=False, header_style="bold", show_header=any(headers))
    for index, header in enumerate(headers):
        grid.add_column(header, justify="left" if index < text_columns else "right", overflow="fold")
    for row in rows:
        grid.add_row(*row)
    return grid


def default_folder(name: str) -> Path:
    return Path("reports", re.sub(r"[^\w-]+", "-", name).strip("-")[:80] or "case")


def print_json(data: Any) -> None:
    print(json.dumps(data, indent=2, allow_nan=False))


def print_plan_warnings(warnings: Iterable[str]) -> None:
    for warning in warnings:
        print(f"warning: {warning}", file=sys.stderr)


def print_warnings(case: Case, in_full: bool = False) -> None:
    print_findings("note", origin_of(case).notes, in_full)
    print_findings("warning", case.warnings, in_full)


def print_findings(label: str, findings: Iterable[Finding], in_full: bool = False) -> None:
    alike = Counter[str]()
    for finding in findings:
        # A long table can draw the same warning from every row.
        alike[field := (finding.place.field or "").rpartition(".")[2] + finding.remedy] += 1
        if alike[field] <= _MOST_ALIKE or in_full:
            print(f"{label}: {finding}", file=sys.stderr)
    if not in_full and (more := sum(max(0, count - _MOST_ALIKE) for count in alike.values())):
        print(f"{label}: {more} more like these, which `siteopt check` lists.", file=sys.stderr)
