"""Pins: sums of decisions that are forced or forbidden."""

from siteopt.model.context import Context, between, total


def add_pins(model: Context) -> None:
    model.rules(
        "pins", {pin.name: between(pin.least, total(model.pinned[pin]), pin.most) for pin in model.problem.pins}
    )
