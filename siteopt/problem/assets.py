"""Every payment that comes with owning one hall, rack or MW of a plant, from its order to its sale or the
horizon credit."""

from dataclasses import dataclass, replace

import numpy as np

from siteopt.case.compute_schema import System
from siteopt.case.power_schema import Plant
from siteopt.case.schema import Design, Site
from siteopt.case.values import in_year, price_in
from siteopt.engineering.discounting import unused_share
from siteopt.engineering.tax import BUILDING_CLASS, EQUIPMENT_CLASS, GENERATOR_CLASS, written_off
from siteopt.problem.accounts import Accounts, Flow


@dataclass(frozen=True)
class Asset:
    """Times are indices of periods."""

    line: str
    """Its capex line in the ledger."""
    kind: Design | System | Plant
    site: Site
    price: float
    ordered: int | None
    """None if it is held already."""
    start: int
    worn_out: int
    """The first period after its life."""
    retired: int | None = None
    """The first period without it, if that is before it is worn out."""
    still_to_pay: float = 0.0
    tax_basis: float | None = None
    """Of one that is held, where that is not its price."""
    systems: float = 1.0

    @property
    def charged_share(self) -> float:
        """The share of its price that falls within the horizon, and so may earn a credit."""
        if self.ordered is not None:
            return 1.0
        return min(1.0, max(0.0, self.still_to_pay / self.price)) if self.price else 0.0

    @property
    def end(self) -> int:
        return self.worn_out if self.retired is None else self.retired

    @property
    def resale(self) -> dict[float, float] | None:
        return self.kind.resale if isinstance(self.kind, System) else None

    def retired_in(self, period: int | None) -> "Asset":
        return replace(self, retired=period)


def asset_flows(accounts: Accounts, asset: Asset) -> list[Flow]:
    timeline, tax_rate = accounts.timeline, accounts.finance.tax_rate
    flows, basis = _purchase(accounts, asset)
    flows += _running_costs(accounts, asset)
    leaves = min(asset.end, timeline.end)
    if tax_rate:
        shares = [_written_off(accounts, asset, p) for p in range(leaves + 1)]
        flows += [
            Flow(p, "tax_saved_on_depreciation", -tax_rate * basis * (shares[p + 1] - shares[p])) for p in range(leaves)
        ]
    left = basis * (1 - _written_off(accounts, asset, leaves)) if tax_rate else 0.0
    if asset.resale is not None:
        # The grant on what is sold is paid back, or a plan could live by buying and selling.
        granted = 0.0 if asset.ordered is None else in_year(asset.site.incentive_share, timeline.date(asset.ordered))
        value = asset.price * (1 - granted) * resale_share(accounts, asset, leaves)
    elif asset.end > timeline.end:
        value, left = asset.charged_share * basis * life_share(accounts, asset, leaves), asset.charged_share * left
    else:
        value = 0.0
    tax = tax_rate * (value - left)
    if leaves < timeline.end:
        return [*flows, Flow(leaves, "resale", -value), Flow(leaves, "tax_on_disposal", tax)]
    return [*flows, Flow(leaves, f"{asset.line}_credit", -value), Flow(leaves, "tax_on_credit", tax)]


def tax_terms(site: Site) -> str:
    """The same for all sites at which a rack costs the same."""
    rates = site.sales_tax_rate, site.sales_tax_exempt_share, site.equipment_tax_rate, site.tax_abatement
    return repr((*rates, site.incentive_share))


def resale_share(accounts: Accounts, asset: Asset, period: int) -> float:
    """In straight lines: from 1 when new, through the ages given, to 0 at the end of its life."""
    curve, step_years = {0.0: 1.0} | (asset.resale or {}), accounts.timeline.step_years
    life_years = (asset.worn_out - asset.start) * step_years
    curve |= {life_years: 0.0} if life_years > max(curve) else {}
    share = float(np.interp((period - asset.start) * step_years, list(curve), list(curve.values())))
    if isinstance(asset.kind, System) and isinstance(asset.kind.price, dict) and asset.price:
        # Nobody pays more for a used system than for a new one.
        return min(share, asset.systems * price_in(asset.kind.price, accounts.timeline.date(period)) / asset.price)
    return share


def life_share(accounts: Accounts, asset: Asset, period: int) -> float:
    """The share of its cost that belongs to the life that it has left."""
    life, step_years = asset.worn_out - asset.start, accounts.timeline.step_years
    left = min(life, max(0, asset.worn_out - period))
    return unused_share(accounts.finance.discount_rate, life * step_years, left * step_years)


def basis_of(accounts: Accounts, asset: Asset) -> float:
    return _purchase(accounts, asset)[1]


def _purchase(accounts: Accounts, asset: Asset) -> tuple[list[Flow], float]:
    """The payments, and what they come to net of incentives."""
    if asset.ordered is None:
        periods = range(max(1, min(asset.start, accounts.timeline.end)))
        return [
            Flow(p, asset.line, asset.still_to_pay / len(periods)) for p in periods
        ], asset.price if asset.tax_basis is None else asset.tax_basis
    site, date = asset.site, accounts.timeline.date(asset.ordered)
    parts = max(1, asset.start - asset.ordered) if accounts.finance.hall_payments == "spread" else 1
    flows = [Flow(asset.ordered + part, asset.line, asset.price / parts) for part in range(parts)]
    if isinstance(asset.kind, System) and site.sales_tax_rate:
        rate = site.sales_tax_rate * (1 - in_year(site.sales_tax_exempt_share, date))
        flows.append(Flow(asset.ordered, "sales_tax", rate * asset.price))
    if share := in_year(site.incentive_share, date):
        flows.append(Flow(asset.start, "incentives", -share * asset.price))
    return flows, sum(flow.amount for flow in flows)


def _running_costs(accounts: Accounts, asset: Asset) -> list[Flow]:
    site, flows = asset.site, []
    tax_rate = site.equipment_tax_rate if isinstance(asset.kind, System) else site.property_tax_rate
    upkeep_rate = 0.0 if isinstance(asset.kind, Plant) else asset.kind.maintenance_rate
    for period in accounts.timeline.span(asset.start, asset.end) if tax_rate or upkeep_rate else ():
        p, for_the_period = period.index, asset.price * period.length_years
        growth = accounts.opex_index(p) / accounts.opex_index(asset.start)
        flows.append(Flow(p, "maintenance", upkeep_rate * for_the_period * growth))
        left = (asset.worn_out - p) / (asset.worn_out - asset.start)
        assessed = left if asset.resale is None else resale_share(accounts, asset, p)
        rate = tax_rate * (1 - in_year(site.tax_abatement, period.date))
        flows.append(Flow(p, "property_tax", rate * assessed * for_the_period))
    return flows


def _written_off(accounts: Accounts, asset: Asset, period: int) -> float:
    finance, timeline, kind = accounts.finance, accounts.timeline, asset.kind
    macrs = finance.depreciation == "macrs"
    if not macrs:
        classes = [(1.0, kind.tax_life_years or (asset.worn_out - asset.start) * timeline.step_years)]
    elif isinstance(kind, System):
        classes = [(1.0, kind.tax_life_years or EQUIPMENT_CLASS)]
    elif isinstance(kind, Plant):
        classes = [(1.0, kind.tax_life_years or (GENERATOR_CLASS if kind.burns_fuel else EQUIPMENT_CLASS))]
    else:
        building = 1 - kind.equipment_share, kind.tax_life_years or BUILDING_CLASS
        classes = [(kind.equipment_share, EQUIPMENT_CLASS), building]
    times = timeline.date(asset.start), timeline.date(period)
    return sum(share * written_off(macrs, years, finance.bonus_depreciation, *times) for share, years in classes)
