"""Warnings for figures that are valid, but were probably written in another unit."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from siteopt.case.case import Case, hourly_values, place_in
from siteopt.case.compute_schema import System
from siteopt.case.schema import SECTIONS, TABLES
from siteopt.case.values import Frozen, Row, Series, all_values
from siteopt.findings import Findings
from siteopt.wording import number


class Usual(NamedTuple):
    """The sizes that a figure usually has, and the likely slip on each side. Zero never draws a warning."""

    low: float = 0.0
    if_lower: str = ""
    high: float = math.inf
    if_higher: str = ""


_MILLIONS = "Money is in whole currency units: for $3 billion, write 3e9."
_KILOWATTS = "Is it in kW? This field is in MW."
_MEGAWATTS = Usual(
    high=10_000, if_higher=f"{_KILOWATTS} For no limit, keep it below 100,000: more can upset the solver."
)
_PER_MWH = Usual(1, "Is it per kWh? This field is per MWh.", 2000, "Check the currency and the unit: it is per MWh.")
_PER_KW_MONTH = Usual(high=60, if_higher="Is it per year, or per MW? This field is per kW and month.")
_PERCENT = "Rates are fractions: for 1%, write 0.01."
_MONTHS = "Is it in months? This field is in years."

_USUAL = {
    "finance.discount_rate": Usual(high=0.35, if_higher=_PERCENT),
    "finance.tax_rate": Usual(high=0.6, if_higher=_PERCENT),
    "finance.debt_rate": Usual(high=0.3, if_higher=_PERCENT),
    "finance.construction_escalation": Usual(high=0.2, if_higher=_PERCENT),
    "finance.opex_escalation": Usual(high=0.2, if_higher=_PERCENT),
    "finance.power_escalation": Usual(high=0.2, if_higher=_PERCENT),
    "limits.opex_per_year": Usual(1e4, _MILLIONS),
    "sites.sales_tax_rate": Usual(high=0.3, if_higher=_PERCENT),
    "sites.property_tax_rate": Usual(high=0.1, if_higher=_PERCENT),
    "sites.equipment_tax_rate": Usual(high=0.1, if_higher=_PERCENT),
    "sites.opening_grant": Usual(1000, _MILLIONS),
    "designs.maintenance_rate": Usual(high=0.2, if_higher=_PERCENT),
    "systems.maintenance_rate": Usual(high=0.25, if_higher=_PERCENT),
    "systems.spare_share": Usual(high=0.25, if_higher=_PERCENT),
    "leases.price_per_kw_month": Usual(20, "Is it per kWh?", 900, _PER_KW_MONTH.if_higher),
    "leases.term_years": Usual(high=35, if_higher=_MONTHS),
    "leases.escalator": Usual(high=0.1, if_higher=_PERCENT),
    "leases.max_mw": Usual(high=1999, if_higher=_KILOWATTS),
    "retrofits.cost_per_mw": Usual(1e4, "Is it in millions, or per kW? This field is per MW.", 1e8, "Is it per hall?"),
    "retrofits.downtime_years": Usual(high=2.9, if_higher=_MONTHS),
    "rentals.price_per_gpu_hour": Usual(high=50, if_higher="Is it per server, or per month? It is per GPU and hour."),
    "rentals.term_years": Usual(high=5.9, if_higher=_MONTHS),
    "existing.cost": Usual(1e4, _MILLIONS),
    "limits.capex": Usual(1e4, _MILLIONS),
    "limits.npv_cost": Usual(1e4, _MILLIONS),
    "limits.capex_per_year": Usual(1e4, _MILLIONS),
    "limits.facility_mw": Usual(high=49_999, if_higher=_KILOWATTS),
    "groups.facility_mw": Usual(high=49_999, if_higher=_KILOWATTS),
    "markets.price_per_mwh": _PER_MWH,
    "markets.co2_t_per_mwh": Usual(high=2, if_higher="Is it in g/kWh or lb/MWh? This field is in tonnes per MWh."),
    "sites.grid_mw": _MEGAWATTS,
    "sites.load_mw": _MEGAWATTS,
    "sites.open_cost": Usual(1000, _MILLIONS),
    "sites.fixed_cost_per_year": Usual(1000, _MILLIONS),
    "sites.hall_cost_index": Usual(0.3, "An average site has 1.", 4, "An average site has 1, not 100."),
    "sites.delivery_per_mwh": Usual(0.2, _PER_MWH.if_lower, 500, _PER_MWH.if_higher),
    "sites.demand_charge_per_kw_month": _PER_KW_MONTH,
    "sites.water_price_per_m3": Usual(
        0.01, "Is it per litre or gallon? This field is per cubic metre.", 50, "It is per cubic metre."
    ),
    "sites.waterside_cost": Usual(1000, _MILLIONS),
    "markets.mean_price_per_mwh": _PER_MWH,
    "designs.water_l_per_kwh": Usual(high=5, if_higher="Cooling towers take about 2 litres for each kWh."),
    "designs.rack_kw": Usual(1, "Is it in MW? This field is in kW.", 2000, "Is it in watts? This field is in kW."),
    "designs.hall_mw": Usual(high=999, if_higher=_KILOWATTS),
    "designs.cost_per_mw": Usual(1e5, "Is it in millions, or per kW? This field is per MW.", 1e8, "Is it per hall?"),
    "designs.pue": Usual(high=2.5, if_higher="New halls lie between 1.05 and 1.6."),
    "designs.lead_years": Usual(high=5, if_higher=_MONTHS),
    "systems.life_years": Usual(high=23, if_higher=_MONTHS),
    "systems.peak_kw": Usual(0.15, "It is in kW, for the whole system.", 20, "Is it in watts? This field is in kW."),
    "systems.price": Usual(1000, "It is for the whole system, in whole currency units.", 1e6, "Is `gpus` right?"),
    "workloads.cost_per_unit_year": Usual(high=1e9, if_higher="To rule a site out, leave it out of `sites` instead."),
    "systems.memory_tb_per_s": Usual(high=100, if_higher="Is it in GB/s? This field is in TB/s."),
    "systems.bf16_tflops": Usual(
        20, "Is it in PFLOP/s? This field is in TFLOP/s.", 50_000, "It is dense, and for one GPU."
    ),
    "systems.memory_gb": Usual(high=1100, if_higher="It is for one GPU."),
    "workloads.revenue_per_gpu_hour": Usual(
        high=50, if_higher="Is it per server, or per year? It is per GPU and hour."
    ),
    "workloads.tokens": Usual(1e6, "Count them in full: for 15 trillion, write 15e12."),
    "workloads.growth_per_year": Usual(high=4, if_higher=_PERCENT),
    "workloads.efficiency_gain_per_year": Usual(high=3, if_higher=_PERCENT),
    "workloads.headroom": Usual(high=1, if_higher="It is a fraction: for 20%, write 0.2."),
    "tariffs.energy_per_mwh": Usual(15, "Is it per kWh, or in cents? This field is per MWh.", 2000, _PER_MWH.if_higher),
    "tariffs.time_of_use": _PER_MWH,
    "tariffs.demand_charge_per_kw_month": _PER_KW_MONTH,
    "tariffs.generation_charge_per_kw_month": _PER_KW_MONTH,
    "tariffs.capacity_per_mw_day": Usual(1, "Is it per kW? This field is per MW and day.", 2000, "Is it per year?"),
    "tariffs.coincident_peak_per_kw_year": Usual(high=1000, if_higher="Is it per MW? This field is per kW and year."),
    "upgrades.mw": _MEGAWATTS,
    "upgrades.cost": Usual(1000, _MILLIONS),
    "upgrades.lead_years": Usual(high=11, if_higher=_MONTHS),
    "plants.max_mw": _MEGAWATTS,
    "plants.cost_per_mw": Usual(2e4, "Is it in millions, or per kW? This field is per MW."),
    "plants.rent_per_kw_month": Usual(high=200, if_higher=_PER_KW_MONTH.if_higher),
    "plants.heat_rate_mmbtu_per_mwh": Usual(3.4, "Is it an efficiency?", 30, "Is it in Btu/kWh? Divide by 1,000."),
    "plants.co2_t_per_mmbtu": Usual(high=0.2, if_higher="Is it in kg, or per MWh? Gas has 0.05308 t per MMBtu."),
    "plants.lead_years": Usual(high=7, if_higher=_MONTHS),
    "plants.degradation": Usual(high=0.05, if_higher=_PERCENT),
    "sites.reserve_margin": Usual(high=1, if_higher="It is a fraction: for 30% more, write 0.3."),
    "contracts.degradation": Usual(high=0.05, if_higher=_PERCENT),
    "contracts.lead_years": Usual(high=11, if_higher=_MONTHS),
    "contracts.co2_t_per_mwh": Usual(high=2, if_higher="This field is in tonnes per MWh."),
    "finance.collateral_rate": Usual(high=0.2, if_higher=_PERCENT),
    "contracts.max_mw": _MEGAWATTS,
    "contracts.price_per_mwh": _PER_MWH,
    "contracts.price_per_kw_month": _PER_KW_MONTH,
    "contracts.escalator": Usual(high=0.1, if_higher=_PERCENT),
    "contracts.term_years": Usual(high=59, if_higher=_MONTHS),
}


def warn_of_unit_slips(case: Case, findings: Findings) -> None:
    for path, usual in _USUAL.items():
        group, field = path.split(".")
        for steps, holder in _holders(case, group):
            sizes, basis = _sizes(case, group, holder, field)
            if (
                odd := next((size for size in sizes if size and not usual.low <= size <= usual.high), None)
            ) is not None:
                side, remedy = ("low", usual.if_lower) if odd < usual.low else ("high", usual.if_higher)
                findings.warn(place_in(case, *steps, field), f"{number(odd)}{basis} is unusually {side}", remedy)


def _holders(case: Case, group: str) -> Iterator[tuple[tuple[str, ...], Frozen]]:
    if group in SECTIONS:
        yield (group,), getattr(case, group)
    if group in TABLES:
        yield from (((group, row.name), row) for row in getattr(case, group))


def _sizes(case: Case, group: str, holder: Frozen, field: str) -> tuple[list[float], str]:
    value = getattr(holder, field)
    if isinstance(value, Series) and isinstance(holder, Row):
        return [float(abs(hourly_values(case, group, holder, field)).mean())], " on average"
    if isinstance(holder, System) and field in ("peak_kw", "price"):
        return [size / holder.gpus for size in all_values(value)], " per GPU"
    return [abs(size) for size in all_values(value)], ""
