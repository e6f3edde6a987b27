"""The few figures that a plan's summary leads with."""

from siteopt.case.case import Case
from siteopt.case.schema import ObjectiveKind
from siteopt.plan.schema import Figures
from siteopt.wording import money, number, percent


def objective_text(kind: ObjectiveKind, value: float, digits: int = 3) -> str:
    unit = {"max_compute": "unit-years", "min_carbon": "t of CO2"}.get(kind)
    return f"{number(value)} {unit}" if unit else money(value, digits)


def headlines(plan: Figures, case: Case) -> list[list[str]]:
    rows, limits = [], case.limits
    if not (plan.halls or plan.retrofits or plan.racks or plan.leases or plan.rentals or plan.contracts):
        rows.append(["Decision", "Build nothing and sign nothing."])
    rows += _present_values(plan, case)
    if plan.capex or limits.capex is not None:
        budget = "" if limits.capex is None else f" of a {money(limits.capex)} budget"
        rows.append(["Capex", money(plan.capex or 0.0) + budget])
    if limits.max_sites is not None:
        rows.append(["Sites open", f"{len(plan.sites)} of {limits.max_sites} allowed"])
    before_tax = ", as a price before tax" if case.finance.tax_rate else ""
    if plan.cost_per_gpu_hour is not None:
        also = ", known load included" if any(site.load_mw for site in case.sites) else ""
        also += ", with no charge for what exists" if plan.returns.existing_value else ""
        rows.append(["Per GPU-hour", f"${plan.cost_per_gpu_hour:,.2f} over all hours in service{before_tax}{also}"])
    elif plan.cost_per_mwh is not None:
        rows.append(["Per MWh", f"${plan.cost_per_mwh:,.2f}{before_tax}"])
    if plan.shortfalls:
        worst = max(plan.shortfalls, key=lambda row: row.units / row.demand)
        most = f"up to {percent(worst.units / worst.demand, 0)} of {worst.workload}, in {worst.year}"
        rows.append(["Not served", f"{most}; {money(sum(row.cost for row in plan.shortfalls))} of penalties in all"])
    return rows + (_returns(plan, case) if plan.npv_revenue else [])


def _present_values(plan: Figures, case: Case) -> list[list[str]]:
    rows, value, last, cap = [], plan.objective.value or 0.0, case.horizon.last, case.limits.npv_cost
    taxed = " after tax" if case.finance.tax_rate else ""
    if plan.objective.kind == "max_compute":
        rows.append(["Compute", objective_text("max_compute", value)])
    if plan.objective.kind == "max_profit":
        rows.append(["Profit (NPV)", f"{money(value)}{taxed}, on revenue of {money(plan.npv_revenue or 0.0)}{taxed}"])
    rows.append(
        ["Cost (NPV)", money(plan.npv_cost or 0.0) + taxed + ("" if cap is None else f" of {money(cap)} allowed")]
    )
    if credit := plan.npv_horizon_credit:
        rows.append(["  Cash spent", f"{money(plan.npv_cash_cost or 0.0)} by the end of {last}"])
        note = ", more than the whole profit" if plan.objective.kind == "max_profit" and credit > value > 0 else ""
        rows.append(["  Horizon credit", f"{money(-credit)} for what the assets are worth then{note}"])
    if plan.npv_leases_after_horizon:
        rows.append(
            ["Leases still owed", f"{money(plan.npv_leases_after_horizon)} (NPV) after {last}, not in the cost"]
        )
    if plan.npv_after_horizon:
        owed = f"{money(plan.npv_after_horizon)} (NPV, net) after {last}, not in the cost"
        rows.append(["Contracts still owed", owed])
    return rows


def _returns(plan: Figures, case: Case) -> list[list[str]]:
    returns, rows = plan.returns, []
    if returns.irr is not None:
        counted = ["the horizon credit"] if plan.npv_horizon_credit else []
        counted += [f"{money(returns.existing_value)} for what exists"] if returns.existing_value else []
        rows.append(["IRR", percent(returns.irr) + (f", counting {' and '.join(counted)}" if counted else "")])
    if returns.peak_funding:
        back = f"not paid back by the end of {case.horizon.last}"
        if returns.payback_years is not None:
            back = f"paid back {returns.payback_years:.1f} years from the start"
        rows.append(["Peak funding", f"{money(returns.peak_funding)} in {returns.peak_funding_in}; {back}"])
    if returns.utilization is not None and returns.break_even_utilization is not None:
        even = percent(returns.break_even_utilization, 0)
        rows.append(["Utilization", f"{percent(returns.utilization, 0)} of GPU-hours sold; breaks even at {even}"])
    if returns.min_debt_cover is not None:
        rows.append(["Debt cover", f"{returns.min_debt_cover:.2f} in the worst year with revenue"])
    return rows
