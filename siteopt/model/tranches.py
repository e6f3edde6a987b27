"""Tranches: power contracts, leases and rentals are signed in parts, each of which runs for its term."""

from collections import defaultdict
from typing import Any

from siteopt.model.context import Context, Key, total
from siteopt.problem.accounts import Flow
from siteopt.problem.hardware import fit_out
from siteopt.problem.offers import Offer, OfferTable


def add_leases(model: Context) -> None:
    problem, running = model.problem, add_tranches(model, "leases")
    for (name, p), mw in model.block.leases_size.items():
        model.own(fit_out(problem.accounts, problem.leases[name], problem.sites[name], problem.designs[name], p), mw)
    for (name, p), mw in running.items():
        model.halls[name, name, p].append(mw)
        model.leads[name, name] = 0


def add_rentals(model: Context) -> None:
    add_tranches(model, "rentals")


def add_tranches(model: Context, table: OfferTable) -> Any:
    """Returns the MW or GPUs that run, by offer and period."""
    problem, offers = model.problem, model.problem.offers[table]
    most = {(name, p.index): offer.most_running(p) for name, offer in offers.items() for p in problem.periods}
    bounds: dict[Key, tuple[float, float]] = {
        (name, p): (0, most[name, p]) for name, offer in offers.items() for p in offer.window
    }
    size = model.variables(f"{table}_size", bounds)
    signed = model.variables(f"{table}_signed", {key: (0, 1) for key in bounds if offers[key[0]].least}, whole=True)
    model.rules(f"{table}_min_mw", {key: size[key] >= offers[key[0]].least * signed[key] for key in signed})
    model.rules(f"{table}_unsigned", {key: size[key] <= most[key] * signed[key] for key in signed})

    tranches: list[tuple[Offer, int, int, Any]] = [(offers[n], p, p + offers[n].term, size[n, p]) for n, p in bounds]
    for offer, p, _, signing in tranches:
        model.decided(table, p, signing, **{table.removesuffix("s"): offer.name})
    tranches += [(held.offer, held.start, held.end, held.size) for held in problem.held.tranches_of(table)]
    parts = defaultdict(list)
    for offer, start, end, amount in tranches:
        first, periods = problem.timeline.period(start), problem.timeline.span(start, end)
        model.book(model.charge([Flow(p.index, offer.line, offer.payment(first, p)) for p in periods]), amount)
        for period in periods:
            parts[offer.name, period.index].append(amount)
    running = model.variables(f"{table}_running", {key: (0, limit) for key, limit in most.items()})
    model.rules(f"{table}_run", {key: running[key] == total(parts[key]) for key in most})
    return running
