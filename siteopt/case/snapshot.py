"""A case as files that stand alone: no catalog, no other case and no file from elsewhere."""

import json
from dataclasses import asdict

from siteopt.case.case import Case, origin_of
from siteopt.case.files.yaml_file import dump_yaml

SNAPSHOT_FILES = _CASE, _HOURLY, _SOURCES = "case.yaml", "hourly.csv", "sources.json"
SOURCES_FORMAT = 1


def snapshot_files(case: Case) -> dict[str, str]:
    origin = origin_of(case)
    data = case.model_dump(mode="json", exclude_unset=True)
    rows = {(table, row["name"]): row for table, value in data.items() if isinstance(value, list) for row in value}
    columns: dict[bytes, tuple[str, list[float]]] = {}
    series = []
    for (table, name, field), loaded in origin.series.items():
        header, _ = columns.setdefault(loaded.values.tobytes(), (f"{field}_{len(columns) + 1}", loaded.values.tolist()))
        rows[table, name][field] = {"file": _HOURLY, "column": header}
        series.append(
            {"table": table, "row": name, "field": field, "origin": loaded.origin, "modelled": loaded.modelled}
        )
    lines = zip(*([header, *map(repr, values)] for header, values in columns.values()), strict=True)
    sources = {"format": SOURCES_FORMAT, "figures": [asdict(use) for use in origin.catalog_uses], "series": series}
    return {
        _CASE: "# The inputs of the plan in the folder above, with every reference resolved.\n" + dump_yaml(data),
        _HOURLY: "".join(",".join(line) + "\n" for line in lines),
        _SOURCES: json.dumps(sources, indent=1, ensure_ascii=False) + "\n",
    }
