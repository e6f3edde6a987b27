"""Each market's hours in each period, and what load pays and contracts earn in them."""

from dataclasses import dataclass

from siteopt.case.case import Case, hourly_values
from siteopt.case.schema import Contract, Market, Site
from siteopt.case.values import YearlyValue, in_year
from siteopt.dispatch.hourly_lp import Battery
from siteopt.dispatch.market import MarketHours
from siteopt.engineering.hours import Floats
from siteopt.problem.accounts import Accounts
from siteopt.problem.loads import LoadShape
from siteopt.problem.periods import Period


@dataclass(frozen=True, eq=False)
class PowerMarket:
    hours: MarketHours
    """The model year, as given."""
    mean_price_per_mwh: YearlyValue
    co2_t_per_mwh: Floats
    outputs: dict[str, Floats]
    """Hourly output per MW of each clean contract."""
    storage: list[str]
    """The storage contracts, in the order of `hours.batteries`."""


class Markets(dict[str, PowerMarket]):
    def __init__(self, case: Case, accounts: Accounts) -> None:
        super().__init__((market.name, _power_market(case, market)) for market in case.markets)
        self._accounts = accounts
        self._by_period: dict[tuple[str, int], MarketHours] = {}
        self._distinct: dict[tuple[str, float, tuple[int, int]], MarketHours] = {}
        self._bills: dict[tuple[MarketHours, LoadShape], float] = {}

    def hours(self, market: str, period: Period) -> MarketHours:
        """Periods with the same prices get one object, and so share cuts. After the horizon, prices stand still."""
        if (market, period.index) not in self._by_period:
            year, forecast = self[market].hours, self[market].mean_price_per_mwh
            priced = min(period.index, self._accounts.timeline.end - 1)
            scale = self._accounts.power_index(priced)
            if forecast is not None:
                scale = in_year(forecast, self._accounts.timeline.date(priced)) / year.price_per_mwh.mean()
            if (key := (market, scale, period.season)) not in self._distinct:
                price, dirty_share = scale * year.price_per_mwh[period.hours], year.dirty_share[period.hours]
                self._distinct[key] = MarketHours(price, dirty_share, year.batteries)
            self._by_period[market, period.index] = self._distinct[key]
        return self._by_period[market, period.index]

    def energy_bill_per_mw(self, site: Site, shape: LoadShape, period: Period) -> float:
        key = self.hours(site.market, period), shape
        if key not in self._bills:
            self._bills[key] = float(key[0].price_per_mwh @ shape.values[period.hours])
        return self._bills[key] + site.delivery_per_mwh * self._accounts.power_index(period.index) * shape.mwh(period)

    def trading_earnings_per_mw(self, contract: Contract, period: Period) -> float:
        """What a contract's output, or its battery, earns at market prices."""
        market, hours = self[contract.market], self.hours(contract.market, period)
        if contract.is_storage:
            return float(hours.trading_earnings_per_mw[market.storage.index(contract.name)])
        return float(market.outputs[contract.name][period.hours] @ hours.price_per_mwh)


def _power_market(case: Case, market: Market) -> PowerMarket:
    contracts = [contract for contract in case.contracts if contract.market == market.name]
    storage = [contract for contract in contracts if contract.is_storage]
    hours = MarketHours(
        hourly_values(case, "markets", market, "price_per_mwh"),
        1 - hourly_values(case, "markets", market, "clean_share"),
        tuple(Battery(contract.hours or 0.0, contract.round_trip_efficiency or 1.0) for contract in storage),
    )
    outputs = {c.name: hourly_values(case, "contracts", c, "output") for c in contracts if not c.is_storage}
    co2 = hourly_values(case, "markets", market, "co2_t_per_mwh")
    return PowerMarket(hours, market.mean_price_per_mwh, co2, outputs, [contract.name for contract in storage])
