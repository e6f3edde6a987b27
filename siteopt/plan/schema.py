"""A plan, as `plan.json` holds it."""

from typing import TYPE_CHECKING, Literal, get_args

from pydantic import BaseModel, ConfigDict

from siteopt.case.schema import ObjectiveKind

if TYPE_CHECKING:
    import pandas as pd

PLAN_FORMAT = 1

Status = Literal["solved", "stopped", "infeasible", "no_plan"]
LedgerKind = Literal["capex", "opex", "credit", "revenue"]


class Saved(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True, allow_inf_nan=False)


class SiteRow(Saved):
    site: str
    opened: int


class HallRow(Saved):
    site: str
    design: str
    ordered: int
    ready: int
    count: int | float
    it_mw: float
    pue: float
    peak_pue: float
    water_l_per_kwh: float


class RackRow(Saved):
    site: str
    design: str
    system: str
    year: int
    last_year: int
    count: int | float
    gpus: int | float


class ContractRow(Saved):
    contract: str
    year: int
    mw: float
    last_year: int


class ServiceRow(Saved):
    workload: str
    site: str
    system: str
    year: int
    gpus: float
    units: float


class YearRow(Saved):
    year: int
    gpus: int | float
    it_mw: float
    facility_mw: float
    energy_mwh: float
    capex: float
    opex: float
    revenue: float
    annual_clean: float | None
    hourly_clean: float | None
    grid_co2_t: float
    water_m3: float


class SiteYearRow(Saved):
    site: str
    year: int
    gpus: int | float
    it_mw: float
    facility_mw: float
    grid_mw: float
    energy_mwh: float
    water_m3: float


class GroupYearRow(Saved):
    group: str
    year: int
    sites_open: int
    facility_mw: float


class LedgerRow(Saved):
    """Money paid is positive, and money received negative."""

    year: int
    kind: LedgerKind
    line: str
    item: str
    amount: float
    present_value: float


class Violation(Saved):
    rule: str
    item: str | None
    year: int | None
    amount: float
    """By how much the rule is broken, in `unit`."""
    unit: str
    message: str


class Objective(Saved):
    kind: ObjectiveKind
    value: float | None = None
    bound: float | None = None
    gap: float | None = None
    gap_money: float | None = None
    npv_cost_bound: float | None = None


class Figures(Saved):
    """What the audit works out from a plan's decisions."""

    format: int = PLAN_FORMAT
    case: str | None = None
    objective: Objective
    npv_cost: float | None = None
    npv_revenue: float | None = None
    npv_horizon_credit: float | None = None
    npv_after_horizon: float | None = None
    capex: float | None = None
    cost_per_gpu_hour: float | None = None
    cost_per_mwh: float | None = None
    sites: tuple[SiteRow, ...] = ()
    halls: tuple[HallRow, ...] = ()
    racks: tuple[RackRow, ...] = ()
    contracts: tuple[ContractRow, ...] = ()
    service: tuple[ServiceRow, ...] = ()
    years: tuple[YearRow, ...] = ()
    site_years: tuple[SiteYearRow, ...] = ()
    group_years: tuple[GroupYearRow, ...] = ()
    ledger: tuple[LedgerRow, ...] = ()

    def table(self, name: str) -> "pd.DataFrame":
        """One of the tables, such as `racks` or `ledger`, as a data frame."""
        import pandas as pd

        if name not in TABLE_COLUMNS:
            raise KeyError(f"no table is called {name!r}: use one of {', '.join(TABLE_COLUMNS)}")
        return pd.DataFrame([row.model_dump() for row in getattr(self, name)], columns=TABLE_COLUMNS[name])


TABLE_COLUMNS = {
    name: list(get_args(field.annotation)[0].model_fields)
    for name, field in Figures.model_fields.items()
    if field.default == ()
}


class Audit(Figures):
    """A plan's figures, and every rule that it breaks."""

    valid: bool
    violations: tuple[Violation, ...]
    notes: tuple[str, ...] = ()


class Run(Saved):
    """How a plan was made."""

    gap: float
    time_limit: float | None
    overrides: tuple[str, ...]
    seconds: float
    ended_by: Literal["proof", "time_limit", "interrupt", "precision"]
    versions: dict[str, str]


class Plan(Figures):
    """The result of a solve. Every figure but the bound comes from the audit of its decisions."""

    status: Status
    warnings: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    run: Run | None = None
