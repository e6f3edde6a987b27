"""What publishers' files leave unsaid. Everything that a file does say is read by the general rules."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Publisher:
    name: str = ""
    headers: tuple[str, ...] = ()
    """Plain headers that together identify its layout."""
    timezone: str | None = None
    stamps: str | None = None
    where: dict[str, str] = field(default_factory=dict)
    """Rows to keep, where the file has these columns."""
    unit_and_height_rows: bool = False
    """Whether two more header rows follow, which tell columns of the same name apart."""


PUBLISHERS = (
    Publisher("ERCOT and EIA, joined", ("timestamp_utc", "delivery_date", "hour_ending"), "America/Chicago", "ending"),
    Publisher("ERCOT", ("delivery_date", "repeated_hour_flag"), "America/Chicago"),
    Publisher("ERCOT", ("deliverydate", "dstflag"), "America/Chicago"),
    Publisher("PJM", ("datetime_beginning_utc",), "America/New_York", where={"row_is_current": "true"}),
    Publisher("NYISO", ("time_stamp", "ptid"), "America/New_York"),
    Publisher("SMARD", ("datum_von", "datum_bis"), "Europe/Berlin"),
    Publisher("EIA-930 fuel mix", ("timestamp", "wnd", "sun", "avg_ci"), stamps="ending"),
    Publisher("EIA-930 fuel mix", ("timestamp", "fueltype", "gen_mw"), stamps="ending"),
    Publisher("EIA-930", ("period", "respondent"), "UTC", "ending"),
    Publisher("WIND Toolkit", ("temperature", "pressure", "speed", "direction"), unit_and_height_rows=True),
)


def publisher_of(plain_headers: list[str]) -> Publisher:
    return next((known for known in PUBLISHERS if set(known.headers) <= set(plain_headers)), Publisher())
