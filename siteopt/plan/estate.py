"""All that a plan builds and signs, audited and booked."""

from dataclasses import dataclass

from siteopt.plan.books import Books
from siteopt.plan.connections import Connections
from siteopt.plan.decisions import Decisions
from siteopt.plan.halls import Halls, audit_halls
from siteopt.plan.ledger import Ledger
from siteopt.plan.racks import Fleet, audit_racks, check_space
from siteopt.plan.schema import SpaceRow
from siteopt.plan.sites import open_sites
from siteopt.plan.tranches import Signed, audit_tranches
from siteopt.problem.offers import OfferTable
from siteopt.problem.problem import Problem


@dataclass(frozen=True)
class Estate:
    opened: dict[str, int]
    halls: Halls
    fleet: Fleet
    signed: dict[OfferTable, Signed]
    connections: Connections
    space: list[SpaceRow]


def open_books(problem: Problem, decisions: Decisions) -> tuple[Books, Estate]:
    books = Books(problem, Ledger(problem.accounts))
    opened = open_sites(books, decisions.sites)
    halls, fleet = audit_halls(books, decisions, opened), audit_racks(books, decisions)
    signed = audit_tranches(books, decisions, opened)
    space = check_space(books, fleet, halls.in_service, signed["leases"].running)
    connections = Connections(books, decisions, opened, signed["upgrades"], signed["plants"])
    return books, Estate(opened, halls, fleet, signed, connections, space)
