"""The unit of each field, and whether a unit written in a sheet agrees with it."""

import re
import unicodedata

from siteopt.findings import Findings, Place

_UNITS = {
    "_t_per_mwh": "t/MWh",
    "_mmbtu_per_mwh": "MMBtu/MWh",
    "_t_per_mmbtu": "t/MMBtu",
    "_per_mmbtu": "money/MMBtu",
    "_per_mwh": "money/MWh",
    "time_of_use": "money/MWh",
    "_mwh": "MWh/year",
    "_per_t": "money/t",
    "co2_t": "t/year",
    "_per_mw_day": "money/MW-day",
    "_per_kw_year": "money/kW-year",
    "fee_months": "month",
    "_per_gpu_hour": "money/GPU-h",
    "gpus_per_year": "GPUs/year",
    "decline_per_year": "fraction/year",
    "_escalation": "fraction/year",
    "_mw_per_period": "MW",
    "acres_per_mw": "acres/MW",
    "m2_per_rack": "m²/rack",
    "_acres": "acres",
    "_m2": "m²",
    "_kg": "kg",
    "_per_mw": "money/MW",
    "_per_kw_month": "money/kW-month",
    "_per_mw_year": "money/MW-year",
    "_per_unit_year": "money/unit-year",
    "_l_per_kwh": "L/kWh",
    "_per_m3": "money/m³",
    "cost_per_rack": "money/rack",
    "growth_per_year": "fraction/year",
    "gain_per_year": "fraction/year",
    "per_gpu_year": "per GPU-year",
    "_per_million_tokens": "money/M tokens",
    "tokens": "tokens",
    "_tflops": "TFLOP/s",
    "_tops": "TOP/s",
    "_gb": "GB",
    "_tb_per_s": "TB/s",
    "_gb_per_s": "GB/s",
    "_gbit_per_s": "Gbit/s",
    "_per_user": "tokens/s",
    "_ms": "ms",
    "_days": "days",
    "_minutes": "minutes",
    "_seconds": "s",
    "seconds_per_item": "s",
    "_per_year": "money/year",
    "_mw": "MW",
    "_kw": "kW",
    "_m3": "m³/year",
    "_years": "years",
    "_c": "°C",
    "_k": "K",
    "hours": "h",
    "pue": "ratio",
    "_index": "ratio",
    "per_gpu": "units/GPU",
    "demand": "units",
}
_UNITS |= dict.fromkeys(("cost", "capex", "price", "_grant", "_to_pay", "collateral"), "money") | dict.fromkeys(
    ("lat", "lon"), "degrees"
)
_UNITS |= dict.fromkeys(
    ("first", "last", "_from", "_until", "_year", "since", "through", "_order", "accept_by"), "year"
)
_UNITS |= dict.fromkeys(
    ("share", "shape", "_rate", "_clean", "_factor", "_loss", "_efficiency", "escalator", "headroom", "output"),
    "fraction",
)
_UNITS |= dict.fromkeys(
    ("resale", "utilization", "_abatement", "bonus_depreciation", "degradation", "_chance", "_margin"), "fraction"
)
_SPELLINGS = {"yr": "year", "a": "year", "years": "year", "mo": "month", "months": "month", "tonnes": "t", "hours": "h"}
_SPELLINGS |= {"hour": "h", "hr": "h", "sq": "", "acre": "acres", "lbs": "lb"}
_SPELLINGS |= dict.fromkeys(("$", "€", "£", "¥", "usd", "eur", "gbp"), "money")
_MONEY_WORDS = "money ¢ ct cents 000 000s k m mm b bn thousand thousands million millions billion billions"
_OTHER_WORDS = "w kw mw gw kwh mwh gwh year month day days mmbtu gj h s"
_OTHER_WORDS += " m2 ft ft2 sqft acres ha m3 l litres liters gal gallons kgal"
_UNIT_WORDS = {*_MONEY_WORDS.split(), *_OTHER_WORDS.split(), "t", "kg", "g", "lb", "c", "f", "gb", "tb"}


def unit_of(field: str) -> str:
    """Read off the end of the field's name."""
    return next((unit for ending, unit in _UNITS.items() if field.endswith(ending)), "")


def check_unit(text: str, field: str, place: Place, findings: Findings) -> None:
    """Units are never converted, so one that differs from the field's would silently scale its figures."""
    written, expected = _words(text), unit_of(field)
    if expected and written and written <= _UNIT_WORDS and not written <= _words(expected):
        message = f"the unit says '{text}', but this field is in {expected}"
        findings.error(place.named(field), message, "Convert the figures, and correct the unit.")


def _words(unit: str) -> set[str]:
    words = re.findall(r"[$€£¥¢]|[^\W_]+", unicodedata.normalize("NFKC", unit).casefold())
    return {_SPELLINGS.get(word, word) for word in words} - {"per", ""}
