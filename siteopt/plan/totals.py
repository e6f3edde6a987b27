"""The portfolio's totals over a year or a quarter."""

from siteopt.plan.ledger import Ledger
from siteopt.plan.power import PowerPeriod, clean_scores
from siteopt.plan.schema import YearRow


def total_row(
    ledger: Ledger, date: float, power: list[PowerPeriod], rented: dict[tuple[str, int], float], debt: list[float]
) -> YearRow:
    """GPUs and megawatts are those of the period that has the most."""
    periods = [each.period for each in power]
    capex, opex, tax = ledger.total("capex", periods), ledger.total("opex", periods), ledger.total("tax", periods)
    revenue, receipts = 0.0 - ledger.total("revenue", periods), 0.0 - ledger.total("receipt", periods)
    debt_service, (annual_clean, hourly_clean) = sum(debt[period.index] for period in periods), clean_scores(power)
    return YearRow(
        year=date,
        gpus=max(sum(site.gpus for site in each.sites) for each in power),
        it_mw=max(sum(site.it_mw for site in each.sites) for each in power),
        facility_mw=max(sum(site.facility_mw for site in each.sites) for each in power),
        energy_mwh=sum(each.energy_mwh for each in power),
        capex=capex,
        opex=opex,
        revenue=revenue,
        annual_clean=annual_clean,
        hourly_clean=hourly_clean,
        grid_co2_t=sum(each.grid_co2_t for each in power),
        water_m3=sum(site.water_m3 for each in power for site in each.sites),
        rented_gpus=max(sum(gpus for (_, p), gpus in rented.items() if p == period.index) for period in periods),
        receipts=receipts,
        tax=tax,
        cash_flow=revenue + receipts - capex - opex - tax,
        debt_service=debt_service,
        # A refund of tax is no income that a lender would count.
        debt_cover=(revenue - opex - max(0.0, tax)) / debt_service if debt_service else None,
    )
