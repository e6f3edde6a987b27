"""The case format. Validation, the JSON Schema and the input reference all come from these classes."""

from typing import Literal

from siteopt.case.compute_schema import Model, System, Workload
from siteopt.case.values import (
    Choice,
    Cooling,
    Count,
    Delay,
    Flag,
    Frozen,
    Hourly,
    Latitude,
    Life,
    ListOf,
    Longitude,
    Number,
    Positive,
    PositiveShare,
    Pue,
    Rate,
    Rise,
    Row,
    Share,
    Size,
    SupplyCelsius,
    Text,
    WaterCelsius,
    Whole,
    Year,
    Yearly,
    Zone,
)
from siteopt.engineering.cooling import Chiller, HeatRejection

CASE_FORMAT = 1

ObjectiveKind = Literal["min_cost", "max_profit", "max_compute"]
ContractKind = Literal["solar", "wind", "nuclear", "geothermal", "hydro", "other_clean", "storage"]


class Horizon(Frozen):
    """The years that the plan covers."""

    first: Year
    """The first year. Present values are stated in it."""
    last: Year
    """The last year, inclusive."""

    @property
    def years(self) -> range:
        return range(self.first, self.last + 1)


class Finance(Frozen):
    """How money in different years is compared."""

    discount_rate: Share = 0.0
    """Yearly and nominal, as a fraction."""


class Limits(Frozen):
    """Caps and targets for the whole portfolio. One that is left out does not apply."""

    capex: Size | None = None
    """Openings, halls and systems over the horizon, undiscounted."""
    npv_cost: Number | None = None
    """Present value of capex and opex, less the horizon credit."""
    capex_per_year: Yearly[Size] | None = None
    """Capex in any one year."""
    facility_mw: Yearly[Size] | None = None
    """Peak facility power over all sites."""
    max_sites: Count | None = None
    """The most sites that may open. One with a known load counts, and none closes again."""
    max_site_share: Yearly[PositiveShare] | None = None
    """The largest share of the portfolio's facility power that one site may have."""
    water_m3: Yearly[Size] | None = None
    """Cooling water in a year, over all sites."""
    min_annual_clean: Yearly[Share] | None = None
    """Least ratio of contracted clean energy to load energy."""
    min_hourly_clean: Yearly[Share] | None = None
    """Least share of load met by clean power in the same hour and market."""


class Market(Row):
    """A power market: one hourly price, and the area within which clean output is matched to load."""

    price_per_mwh: Hourly[Number]
    """What load pays, and what contracts and storage settle against."""
    clean_share: Hourly[Share] = 0.0
    """The carbon-free share of grid power."""
    co2_t_per_mwh: Hourly[Size] = 0.0
    """Emissions of grid power."""
    mean_price_per_mwh: Yearly[Positive] | None = None
    """A forecast. Each year's prices are scaled to this mean, and keep their shape. It must start with the horizon."""
    timezone: Zone | None = None
    """The market's clock is standard time in this zone. If left out, it is taken from the market's series."""


class Site(Row):
    """A place where halls can be built, or that has a known load."""

    market: Text
    """The market that the site buys from."""
    grid_mw: Yearly[Size]
    """The grid connection on offer. It caps facility power."""
    grid_committed: Flag = False
    """Whether the utility has committed to those dates. It only silences the warning that they look early."""
    lat: Latitude | None = None
    """Degrees north."""
    lon: Longitude | None = None
    """Degrees east."""
    open_cost: Size = 0.0
    """Paid once, in the year the site opens: land, substation, permits."""
    fixed_cost_per_year: Size = 0.0
    """Paid every year from the opening on."""
    hall_cost_index: Size = 1.0
    """Multiplies the cost of halls here."""
    delivery_per_mwh: Number = 0.0
    """Paid on load, on top of the market price. Negative where the utility sells below the market."""
    demand_charge_per_kw_month: Size = 0.0
    """Paid on facility kW."""
    load_mw: Yearly[Size] = 0.0
    """A known facility load. The site is open in any year in which it has one."""
    load_shape: Hourly[Share] = 1.0
    """Each hour's load as a share of `load_mw`."""
    weather: Text | None = None
    """An EPW, TMY3, NSRDB, PVGIS or Open-Meteo file. If left out, `climate`, or the nearest catalog climate."""
    weather_year: Year | None = None
    """The year to take, from a weather file that holds several."""
    climate: Text | None = None
    """A modelled climate from the catalog, such as `phoenix`."""
    water_price_per_m3: Size = 0.0
    """Paid on cooling water, sewer included."""
    water_m3: Yearly[Size] | None = None
    """The most cooling water that the site may take in a year. If left out, any amount."""
    waterside: Flag = False
    """Whether the site is on or by a body of water, which designs with `heat_rejection: water_body` need."""
    water_body_c: Hourly[WaterCelsius] | None = None
    """The temperature at the intake. If left out, it is estimated from the weather."""
    waterside_cost: Size = 0.0
    """Permits, intake, moorings and shore cables. Paid once, with the first order of halls that use the water."""
    waterside_cost_per_year: Size = 0.0
    """Berth, dredging and monitoring. Paid from that order on."""
    waterside_lead_years: Delay = 0
    """Added to the lead time of halls that use the water, for their permits."""


class Group(Row):
    """Sites that share a cap, such as those of one market, utility or state. A site may be in several groups."""

    sites: ListOf[Text] | None = None
    """Its sites."""
    markets: ListOf[Text] | None = None
    """Markets whose sites all belong to it, beside those in `sites`."""
    facility_mw: Yearly[Size] | None = None
    """Peak facility power over its sites, known loads included."""
    max_sites: Whole | None = None
    """The most of its sites that may open."""

    def holds(self, site: Site) -> bool:
        return site.name in (self.sites or ()) or site.market in (self.markets or ())


class Design(Row):
    """A kind of data hall."""

    cooling: Choice[Cooling]
    """How its racks are cooled."""
    rack_kw: Positive
    """The most that one rack may draw."""
    hall_mw: Positive
    """IT power of one hall."""
    life_years: Life
    """Years of service, from when the hall is ready."""
    rack_positions: Count | None = None
    """Racks in one hall. If left out, floor(`hall_mw` x 1000 / `rack_kw`)."""
    cost_per_mw: Size = 0.0
    """Building cost per MW of IT power."""
    cost_per_rack: Size = 0.0
    """Building cost per rack position, filled or not."""
    lead_years: Delay = 0
    """Years from the order until the hall is ready."""
    upkeep_per_mw_year: Size = 0.0
    """Paid on the IT MW of halls in service, such as a hull's upkeep."""
    pue: Pue | None = None
    """Facility energy over IT energy. If left out, it is computed for each hour from each site's weather."""
    peak_pue: Pue | None = None
    """Facility power over IT power in the worst hour. It counts against MW caps. If left out, the highest PUE."""
    water_l_per_kwh: Size | None = None
    """Cooling water for each kWh of IT energy. If left out, it is computed with the PUE, or 0 with a fixed `pue`."""
    heat_rejection: Choice[HeatRejection] | None = None
    """How heat leaves without a compressor; `chiller` means that it never does. If left out, `dry_cooler`."""
    chiller: Choice[Chiller] | None = None
    """Takes the rest of the heat. If left out, `water_cooled` with a tower or a body of water, else `air_cooled`."""
    liquid_share: Share | None = None
    """The share of IT heat that goes to liquid. This and the next four have [defaults by `cooling`](cooling.md)."""
    air_supply_c: SupplyCelsius | None = None
    """The warmest air supplied to the racks."""
    air_rise_k: Rise | None = None
    """From supply air to return air."""
    liquid_supply_c: SupplyCelsius | None = None
    """The warmest facility water supplied to the liquid loop."""
    electrical_loss: Share | None = None
    """UPS, distribution and lighting, as a share of IT power."""

    @property
    def needs_water_body(self) -> bool:
        return self.heat_rejection == "water_body"


PLANT_FIELDS = ("chiller", "liquid_share", "air_supply_c", "air_rise_k", "liquid_supply_c", "electrical_loss")


class Contract(Row):
    """An offer of clean power or storage, signed in tranches."""

    market: Text
    """The market that it delivers to and settles in."""
    kind: Choice[ContractKind]
    """What is on offer."""
    max_mw: Size
    """The most that may run in any one year."""
    term_years: Life
    """Years that a tranche runs, from the year it is signed."""
    min_mw: Size = 0.0
    """The smallest tranche."""
    available_from: Year | None = None
    """The first year in which it can be signed."""
    escalator: Rate = 0.0
    """Yearly growth of a tranche's price after its first year."""
    output: Hourly[Share] | None = None
    """Output per MW. Required for clean kinds."""
    price_per_mwh: Number | None = None
    """Paid on all output. Required for clean kinds."""
    hours: Positive | None = None
    """Hours of discharge at full power. Required for storage."""
    round_trip_efficiency: PositiveShare | None = None
    """The share of charged energy that is kept. Required for storage."""
    price_per_kw_month: Size | None = None
    """The toll. Required for storage."""

    @property
    def is_storage(self) -> bool:
        return self.kind == "storage"


STORAGE_FIELDS = ("hours", "round_trip_efficiency", "price_per_kw_month")
CLEAN_FIELDS = ("output", "price_per_mwh")


class CaseSchema(Frozen):
    """A siteopt case."""

    format: Count
    """The version of the case format: 1."""
    name: Text | None = None
    """Names the results. If left out, the name of the file, or of its folder for `case.yaml`."""
    horizon: Horizon
    """The years that the plan covers."""
    objective: Choice[ObjectiveKind] = "min_cost"
    """What makes one plan better than another."""
    finance: Finance = Finance()
    """How money in different years is compared."""
    limits: Limits = Limits()
    """Caps and targets for the whole portfolio."""
    markets: tuple[Market, ...]
    """Power markets."""
    sites: tuple[Site, ...]
    """Candidate sites."""
    groups: tuple[Group, ...] = ()
    """Caps on sets of sites."""
    designs: tuple[Design, ...] = ()
    """Kinds of data hall."""
    systems: tuple[System, ...] = ()
    """GPU servers and rack-scale units."""
    models: tuple[Model, ...] = ()
    """Shapes of language models."""
    workloads: tuple[Workload, ...] = ()
    """Demand for compute."""
    contracts: tuple[Contract, ...] = ()
    """Offers of clean power and storage."""


SECTIONS: dict[str, type[Frozen]] = {"horizon": Horizon, "finance": Finance, "limits": Limits}
TABLES: dict[str, type[Row]] = {
    "markets": Market,
    "sites": Site,
    "groups": Group,
    "designs": Design,
    "systems": System,
    "models": Model,
    "workloads": Workload,
    "contracts": Contract,
}
REFERENCES = {
    ("sites", "market"): "markets",
    ("groups", "sites"): "sites",
    ("groups", "markets"): "markets",
    ("contracts", "market"): "markets",
    ("workloads", "model"): "models",
    ("workloads", "sites"): "sites",
    ("workloads", "per_gpu"): "systems",
    ("workloads", "cost_per_unit_year"): "sites",
}
"""Fields that name rows of another table."""
