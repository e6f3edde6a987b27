"""Reads a case in the core format, with none of siteopt's code."""

import math
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from ruamel.yaml import YAML

HOURS = 8760


class CoreCase:
    def __init__(self, folder: Path) -> None:
        self._folder, self.data = folder, YAML(typ="safe").load(folder / "case.yaml")
        self.years = range(self.data["horizon"]["first"], self.data["horizon"]["last"] + 1)
        self.limits = self.data.get("limits", {})

    def rows(self, table: str) -> dict[str, Any]:
        return {row["name"]: row for row in self.data.get(table, ())}

    def hourly(self, value: Any) -> np.ndarray:
        if isinstance(value, dict):
            return _table(self._folder / value["file"])[value["column"]].to_numpy(float)
        return np.full(HOURS, float(value))


@cache
def _table(path: Path) -> pd.DataFrame:
    return pd.read_csv(path)


def yearly(value: Any, year: int, otherwise: float = 0.0) -> float:
    if isinstance(value, dict):
        return next((float(value[key]) for key in sorted(value, reverse=True) if key <= year), otherwise)
    return otherwise if value is None else math.inf if value == "unlimited" else float(value)


def floor(value: float) -> int:
    return math.floor(value + 1e-9)
