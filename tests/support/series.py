"""Loads single hourly series through a power buyer's case."""

import siteopt
from siteopt.case.case import origin_of

from support.cases import BUYER, write_case

OFFER = {"market": "m", "price_per_mwh": 5000, "max_mw": 10, "term_years": 1}


def market_case(folder, market, **outputs):
    contracts = [OFFER | {"name": kind, "kind": kind, "output": output} for kind, output in outputs.items()]
    return write_case(folder, **BUYER, markets=[{"name": "m", "price_per_mwh": 0} | market], contracts=contracts)


def loaded_price(folder, **source):
    case = siteopt.load_case(market_case(folder, {"price_per_mwh": source}))
    return origin_of(case).series["markets", "m", "price_per_mwh"]
