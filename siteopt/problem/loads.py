"""What a site's halls and known load draw from the grid, hour by hour."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from siteopt.case.case import Case, hourly_values, origin_of
from siteopt.case.schema import PLANT_FIELDS, Design, Site
from siteopt.case.values import Series
from siteopt.engineering.cooling import Plant, hourly_cooling, usual_plant
from siteopt.engineering.hours import HOURS_PER_YEAR, Floats


@dataclass(frozen=True, eq=False)
class LoadShape:
    """Hourly MW for each MW of something. Loads of one shape are summed before they meet the hours."""

    values: Floats

    @cached_property
    def mwh(self) -> float:
        return float(self.values.sum())


FLAT = LoadShape(np.ones(HOURS_PER_YEAR))


@dataclass(frozen=True)
class Draw:
    """The grid load of one MW of IT power or of known load: `scale` x `shape`, and `peak` against MW caps."""

    shape: LoadShape
    scale: float
    peak: float


@dataclass(frozen=True)
class Hall:
    """A design at a site."""

    draw: Draw
    water_m3_per_mwh: float
    """Of IT energy."""
    lead_years: int

    @property
    def mean_pue(self) -> float:
        return self.draw.scale * self.draw.shape.mwh / HOURS_PER_YEAR


def known_load(case: Case, site: Site) -> Draw:
    if isinstance(site.load_shape, Series):
        return Draw(LoadShape(hourly_values(case, "sites", site, "load_shape")), 1.0, 1.0)
    return Draw(FLAT, site.load_shape, 1.0)


def halls_of(case: Case) -> dict[tuple[str, str], Hall]:
    """By site and design. Sites with the same weather share a load shape, which keeps the cuts small."""
    computed: dict[tuple[Plant, bytes], tuple[LoadShape, float]] = {}
    halls = {}
    for site in case.sites:
        for design in case.designs:
            if design.pue is not None:
                draw, water = Draw(FLAT, design.pue, design.peak_pue or design.pue), 0.0
            else:
                shape, water = _cooling(case, site, design, computed)
                draw = Draw(shape, 1.0, max(design.peak_pue or 0.0, float(shape.values.max())))
            lead_years = design.lead_years + (site.waterside_lead_years if design.needs_water_body else 0)
            water = water if design.water_l_per_kwh is None else design.water_l_per_kwh
            halls[site.name, design.name] = Hall(draw, water, lead_years)
    return halls


def _cooling(
    case: Case, site: Site, design: Design, computed: dict[tuple[Plant, bytes], tuple[LoadShape, float]]
) -> tuple[LoadShape, float]:
    given = {field: value for field in PLANT_FIELDS if (value := getattr(design, field)) is not None}
    plant = replace(usual_plant(design.cooling, design.heat_rejection), **given)
    weather = origin_of(case).weather[site.name].weather
    measured = design.needs_water_body and site.water_body_c is not None
    water_body_c = hourly_values(case, "sites", site, "water_body_c") if measured else None
    inputs = (weather.dry_bulb_c, weather.dew_point_c, weather.pressure_pa, water_body_c)
    key = plant, b"".join(values.tobytes() for values in inputs if values is not None)
    if key not in computed:
        cooling = hourly_cooling(plant, weather, water_body_c)
        computed[key] = LoadShape(cooling.pue), float(cooling.water_l_per_kwh.mean())
    return computed[key]
