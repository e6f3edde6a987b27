"""Weather formats that are JSON: Open-Meteo and PVGIS."""

import json
import re
from dataclasses import replace
from typing import Any

import numpy as np

from siteopt.case.files.grid import plain_header
from siteopt.case.weather.records import IRRADIANCES, Records, Stamps, Station, stamps_of
from siteopt.case.weather.text_formats import PVGIS_COLUMNS, pvgis_stamps
from siteopt.engineering.hours import Floats
from siteopt.findings import Place, listed, quoted, refuse

# Each unit's offset and then scale. The first unit is Open-Meteo's default.
_Units = dict[str, tuple[float, float]]
_TEMPERATURE: _Units = {"°C": (0, 1), "°F": (-32, 5 / 9)}
_SPEED: _Units = {
    "km/h": (0, 1 / 3.6),
    "m/s": (0, 1),
    "mp/h": (0, 0.44704),
    "mph": (0, 0.44704),
    "kn": (0, 1852 / 3600),
}
_IRRADIANCE: _Units = {"W/m²": (0, 1)}
# Without underscores, since older downloads say `windspeed_10m` and `dewpoint_2m`.
_VARIABLES: dict[str, tuple[str, _Units]] = {
    "temperature2m": ("dry_bulb_c", _TEMPERATURE),
    "dewpoint2m": ("dew_point_c", _TEMPERATURE),
    "relativehumidity2m": ("relative_humidity", {"%": (0, 1)}),
    "surfacepressure": ("pressure_pa", {"hPa": (0, 100)}),
    "shortwaveradiation": ("ghi", _IRRADIANCE),
    "directnormalirradiance": ("dni", _IRRADIANCE),
    "diffuseradiation": ("dhi", _IRRADIANCE),
    "windspeed10m": ("wind_speed_m_s", _SPEED),
}
_LATEST_UNIX_SECONDS = 1e10
_AGAIN = "Download the file again."


def json_records(text: str, place: Place) -> Records | None:
    """None if the document is in no known format."""
    try:
        # Integers as floats, since JSON's have no limit.
        document = json.loads(text, parse_int=float)
    except json.JSONDecodeError as error:
        raise refuse(replace(place, line=error.lineno), f"this is not valid JSON ({error.msg})", _AGAIN) from None
    except RecursionError:
        return None
    if isinstance(document, list) and document and _inside(document[0], "hourly"):
        if len(document) > 1:
            raise refuse(place, f"the file holds {len(document)} places", "Download one place to a file.")
        document = document[0]
    if isinstance(_inside(document, "hourly", "time"), list):
        return _open_meteo(document, place)
    if isinstance(_inside(document, "outputs", "tmy_hourly"), list):
        return _pvgis(document, place)
    return None


def _open_meteo(document: dict[str, Any], place: Place) -> Records:
    lat, lon, elevation, offset_s = (
        _stated(document, key, place) for key in ("latitude", "longitude", "elevation", "utc_offset_seconds")
    )
    # The whole file keeps this one offset, whatever its `timezone` does in summer.
    offset_hours = None if offset_s is None else offset_s / 3600
    station = Station("", lat, lon, elevation, offset_hours, str(document.get("timezone"))).checked(place)
    stamps = _stamps(document["hourly"]["time"], offset_s or 0.0, place.named("hourly.time"))
    values, hub_winds, instant = {}, {}, {}
    for name, cells in document["hourly"].items():
        bare = name.casefold().replace("_", "")
        height = re.fullmatch(r"windspeed([2-9][0-9]|[1-9][0-9]{2})m", bare)
        key, units = _VARIABLES.get(bare.removesuffix("instant"), ("", _SPEED))
        if not key and not height:
            continue
        at = place.named(f"hourly.{name}")
        if not isinstance(cells, list) or len(cells) != len(stamps):
            raise refuse(at, f"this is not a list of {len(stamps):,} values, one for each time", _AGAIN)
        offset, scale = _conversion(_inside(document, "hourly_units", name), units, at)
        column = (_numbers(cells, at) + offset) * scale
        if height:
            hub_winds[float(height[1])] = column
        elif bare.endswith("instant") and key in IRRADIANCES:
            instant[key] = column
        else:
            values[key] = column
    if "ghi" in instant and "ghi" not in values:
        return Records("Open-Meteo", station, stamps, values | instant, hub_winds, irradiance_at_hours=0.0)
    return Records("Open-Meteo", station, stamps, values, hub_winds, irradiance_of_hour_before=True)


def _pvgis(document: dict[str, Any], place: Place) -> Records:
    location = _inside(document, "inputs", "location")
    lat, lon, elevation, offset_hours = (
        _stated(location, key, place) for key in ("latitude", "longitude", "elevation", "irradiance_time_offset")
    )
    rows = document["outputs"]["tmy_hourly"]
    names = {plain_header(name): name for name in rows[0]} if rows and isinstance(rows[0], dict) else {}
    values = {
        key: _numbers([_inside(row, names[header]) for row in rows], place.named(names[header]))
        for key, header in PVGIS_COLUMNS.items()
        if header in names
    }
    stamps = pvgis_stamps([str(_inside(row, names.get("time_utc", "time"))) for row in rows])
    station = Station("", lat, lon, elevation, 0.0).checked(place)
    return Records("PVGIS", station, stamps, values, irradiance_at_hours=(offset_hours or 0.0) % 1)


def _inside(document: Any, *keys: str) -> Any:
    for key in keys:
        document = document.get(key) if isinstance(document, dict) else None
    return document


def _stated(document: Any, key: str, place: Place) -> float | None:
    (number,) = _numbers([_inside(document, key)], place.named(key))
    return float(number) if np.isfinite(number) else None


def _numbers(cells: list[Any], place: Place) -> Floats:
    numbers = np.empty(len(cells))
    for index, cell in enumerate(cells):
        try:
            numbers[index] = np.nan if cell is None else float(cell)
        except (TypeError, ValueError):
            raise refuse(place, f"value {index + 1:,} is {quoted(cell)}, not a number", _AGAIN) from None
    return numbers


def _conversion(unit: object, units: _Units, place: Place) -> tuple[float, float]:
    if unit is None:
        return next(iter(units.values()))
    for name, conversion in units.items():
        # Degree signs and superscripts rarely survive a change of encoding.
        if re.sub("[^a-z%]", "", name.lower()) == re.sub("[^a-z%]", "", str(unit).lower()):
            return conversion
    raise refuse(place, f"the unit {quoted(unit)} is not known", f"Download it in one of: {listed(units)}.")


def _stamps(cells: list[Any], utc_offset_s: float, place: Place) -> Stamps:
    if all(isinstance(cell, float) and abs(cell) < _LATEST_UNIX_SECONDS for cell in cells):
        stamps: Stamps = ((np.array(cells) + utc_offset_s) // 60).astype(np.int64).astype("datetime64[m]")
        return stamps
    parts = []
    for cell in cells:
        if not (match := re.fullmatch(r"(\d{4})-(\d\d)-(\d\d)[T ](\d\d):(\d\d)(?::00)?", str(cell), re.ASCII)):
            raise refuse(place, f"{quoted(cell)} is not a time like 2024-01-31T23:00", _AGAIN)
        parts.append(match.groups())
    year, month, day, hour, minute = np.array(parts, dtype=np.float64).T
    return stamps_of(year, month, day, hour * 60 + minute)
