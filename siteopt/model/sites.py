"""Sites: a site opens at most once, and stays open."""

from siteopt.case.values import in_year
from siteopt.model.context import Context


def add_sites(model: Context) -> None:
    sites, periods = model.problem.sites, model.problem.periods
    bounds = {(name, p.index): (in_year(site.load_mw, p.year) > 0, 1) for name, site in sites.items() for p in periods}
    is_open = model.variables("is_open", {key: (float(low), high) for key, (low, high) in bounds.items()}, whole=True)
    model.rules("site_opens_once", {(name, p): is_open[name, p - 1] <= is_open[name, p] for name, p in bounds if p})
    for name, site in sites.items():
        for period in periods:
            p = period.index
            opens = is_open[name, p] - (is_open[name, p - 1] if p else 0)
            model.capex[p].append(model.money(site.open_cost) * opens)
            model.opex[p].append(model.money(site.fixed_cost_per_year * period.length_years) * is_open[name, p])
