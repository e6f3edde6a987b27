"""Sites side by side: on one block of capacity, and in the whole plan."""

import statistics
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from siteopt.case.case import Case
from siteopt.case.contents import digest_of
from siteopt.case.schema import Site
from siteopt.case.values import all_values
from siteopt.findings import Findings, Place, quoted, suggest
from siteopt.plan.files import COMPARED, COMPARISON_FILE, write_document, write_plan
from siteopt.plan.schema import Figures
from siteopt.problem.problem import Problem
from siteopt.solver.clock import Clock
from siteopt.study.block import Block, block_at, block_of, cheapest_block, power_from
from siteopt.study.choices import choice_of
from siteopt.study.compare.schema import ComparedSite, SiteComparison
from siteopt.study.saved import SavedPlan
from siteopt.study.trials import Trials, difference

_BEST = f"{COMPARED}/best"


@dataclass(frozen=True)
class SiteRequest:
    sites: Sequence[str] | None = None
    mw: float | None = None
    system: str | None = None

    def chosen(self, problem: Problem) -> list[Site]:
        findings, known = Findings(), {site.name: site for site in problem.case.sites}
        names = list(dict.fromkeys(known if self.sites is None else self.sites))
        for name in (each for each in names if each not in known):
            findings.error(Place(field="--sites"), f"the case has no site {quoted(name)}", suggest(name, known))
        if not names:
            findings.error(Place(field="--sites"), "no site is named", "Leave the option out to compare them all.")
        if self.system is not None and self.system not in problem.systems:
            remedy = suggest(self.system, problem.systems)
            findings.error(Place(field="--system"), f"the case has no system {quoted(self.system)}", remedy)
        elif self.system is not None and block_of(problem, 1, self.system) is None:
            message = f"{self.system} cannot be bought and put into a new hall within the horizon"
            findings.error(Place(field="--system"), message, "Choose another.")
        if self.mw is not None and not 1e-3 <= self.mw <= 1e5:
            findings.error(Place(field="--mw"), f"{self.mw:g} is not from 0.001 to 100,000", "Give IT megawatts.")
        findings.raise_errors()
        return [known[name] for name in names]


def compare_sites(
    source: Case | SavedPlan,
    request: SiteRequest,
    folder: Path | None,
    gap: float,
    clock: Clock,
    on_step: Callable[[str], None],
    jobs: int | None,
) -> SiteComparison:
    case = source.case if isinstance(source, SavedPlan) else source
    trials = Trials(case, gap, clock, on_step, jobs)
    sites, base = request.chosen(trials.base.problem), trials.base
    if isinstance(source, SavedPlan) and source.audit:
        base.least_score = source.least_score
        trials.offer(source.audit)
    pairs = [choice_of(case, site.name, "--sites", tables=("sites",)).trials(trials) for site in sites]
    with closing(trials.lanes):
        trials.explore([base], 0.12)
        block = _block(base.problem, base.best, request)
        costs = [block_at(case, site, block) if block else None for site in sites]
        trials.settle(pairs)
    rows = [
        ComparedSite(
            **site.model_dump(include={"market", "lat", "lon"}),
            site=site.name,
            in_best_plan=with_it.best is not None and with_it.best is base.best,
            with_it=with_it.side(gap),
            without=without.side(gap),
            worth=difference(with_it, without),
            grid_mw=max(all_values(site.grid_mw), default=0.0),
            power_from=power_from(case, site, cost.facility_mw) if cost else None,
            block=cost,
        )
        for site, (with_it, without), cost in zip(sites, pairs, costs, strict=True)
    ]
    comparison = SiteComparison(
        case=case.name,
        objective=case.objective,
        inputs_digest=digest_of(case),
        best=base.side(gap),
        best_plan=_BEST if folder and base.best else None,
        block=block,
        sites=tuple(rows),
    )
    if folder:
        if base.best:
            write_plan(trials.plan_of(base), case, folder / _BEST)
        write_document(folder / COMPARISON_FILE, comparison)
    return comparison


def _block(problem: Problem, plan: Figures | None, request: SiteRequest) -> Block | None:
    """Unless it is asked for: what the plan has at its median site, of the system that it buys most."""
    peaks_mw, gpus = dict[str, float](), Counter[str]()
    for row in plan.site_years if plan else ():
        if mw := row.it_mw if problem.case.systems else row.facility_mw:
            peaks_mw[row.site] = max(mw, peaks_mw.get(row.site, 0.0))
    for rack in plan.racks if plan else ():
        gpus[rack.system] += int(rack.gpus)
    sizes = peaks_mw.values() or [design.hall_mw for design in problem.case.designs] or [1.0]
    mw = request.mw or _two_digits_down(statistics.median_low(sizes))
    systems = [request.system] if request.system else [name for name, _ in gpus.most_common()]
    return next(filter(None, (block_of(problem, mw, name) for name in systems)), None) or cheapest_block(problem, mw)


def _two_digits_down(mw: float) -> float:
    """So that the block still fits where it was taken from."""
    digits, exponent = f"{mw:.9e}".split("e")
    return float(f"{digits[:3]}e{exponent}")
