"""Fills rows that say `from:` with the catalog's figures."""

from dataclasses import replace

from siteopt.case import catalog
from siteopt.case.case import CatalogUse
from siteopt.case.fields import raw_names, raw_rows
from siteopt.case.files.document import Record, find_place, located
from siteopt.case.schema import PLANT_FIELDS, TABLES
from siteopt.findings import Findings, Place, did_you_mean, quoted


def entry_of(table: str, row: Record) -> catalog.Entry | None:
    name = row.get("from")
    return catalog.entries(table).get(name) if isinstance(name, str) else None


def bring_along(document: Record) -> None:
    """Add the catalog markets of catalog sites and contracts, and the catalog models that workloads name."""
    for table in ("sites", "contracts"):
        for row in raw_rows(document, table):
            if entry := entry_of(table, row):
                _bring(document, "markets", row.get("market", entry.fields["market"].value), row.place_of("from"))
    for row in raw_rows(document, "workloads"):
        _bring(document, "models", row.get("model"), row.place_of("model"))


def _bring(document: Record, table: str, name: object, place: Place) -> None:
    """Unless the case has a row of that name."""
    if not isinstance(name, str) or name not in catalog.entries(table) or name in raw_names(document, table):
        return
    if document.get(table) is None:
        document[table] = []
    if isinstance(document[table], list):
        document[table].append(located({"name": name, "from": name}, place))


def _asks_for_computed_pue(row: Record) -> bool:
    """A row that drops the catalog's `pue`, or describes a cooling plant, wants none of its fixed figures."""
    return row.get("pue") is None and any(field in row for field in ("pue", "heat_rejection", *PLANT_FIELDS))


def fill_from_catalog(document: Record, findings: Findings) -> list[CatalogUse]:
    uses = []
    for table in TABLES:
        for row in raw_rows(document, table):
            if row.get("from") is None:
                continue
            name, place = str(row.get("name")), row.place_of("from")
            entry = entry_of(table, row)
            if entry is None:
                names = catalog.entries(table)
                remedy = did_you_mean(str(row["from"]), names) or "Run `siteopt catalog` to list its entries."
                place = replace(place, field=find_place(document, (table, name, "from")).field)
                findings.error(place, f"the catalog has no {quoted(row['from'])} among its {table}", remedy)
                continue
            set_aside = ("pue", "peak_pue", "water_l_per_kwh") if _asks_for_computed_pue(row) else ()
            for field, figure in entry.fields.items():
                if field not in row and field not in set_aside:
                    row.put(field, located(figure.value, place), place)
                    provenance = figure.value, figure.basis, figure.as_of, figure.source, figure.note
                    uses.append(CatalogUse(table, name, field, entry.name, *provenance))
    return uses
