"""Network delay from distance."""

from collections.abc import Sequence

_KM_PER_MS_IN_FIBRE = 204.0
_ROUTE_OVER_STRAIGHT_LINE = 1.5
_EQUIPMENT_MS = 2.0


def distances_km(lat: float, lon: float, places: Sequence[tuple[float, float]]) -> list[float]:
    """Geodesics on the WGS84 ellipsoid, from one place to others given as (lat, lon)."""
    import geopandas as gpd

    lats, lons = zip(*places, strict=True)
    points = gpd.GeoSeries.from_xy(lons, lats, crs="EPSG:4326")
    # This projection keeps every distance from its centre true.
    centred = points.to_crs(f"+proj=aeqd +lat_0={lat} +lon_0={lon} +datum=WGS84 +units=km")
    return [float(km) for km in (centred.x**2 + centred.y**2) ** 0.5]


def round_trip_ms(distance_km: float) -> float:
    """An estimate: the route factor and the equipment's delay are typical values."""
    return _EQUIPMENT_MS + 2 * distance_km * _ROUTE_OVER_STRAIGHT_LINE / _KM_PER_MS_IN_FIBRE
