"""The report's charts as SVG. Users' text goes in as data, never as a field's name or an expression."""

import math
import re
from functools import partial

from siteopt.reporting.content import Bars, Chart, Heatmap, Map, text_of
from siteopt.reporting.maps import View, map_spec
from siteopt.reporting.style import INK, SHADES
from siteopt.reporting.vega import Spec, to_svg
from siteopt.reporting.words import clipped

_ROW_PX, _LETTER_PX, _LEAST_MAP_KM = 21, 6.3, 1800
_MOST_TICKS = 12


def chart_svg(chart: Chart, width: int, map_height: int | None = None) -> str:
    if isinstance(chart, Map):
        view = View(chart.pins, width, map_height or round(0.66 * width), _LEAST_MAP_KM)
        svg = to_svg(map_spec(view, chart.pins, chart.styles) | {"padding": 1})
        # Clipping leaves long decimals.
        return re.sub(r' d="M[^"]{200,}"', lambda path: re.sub(r"(\.\d)\d+", r"\1", path[0]), svg)
    spec = _heatmap(chart, width) if isinstance(chart, Heatmap) else _bars(chart, width)
    return to_svg(spec | {"padding": 3})


def _distinct(names: list[str]) -> list[str]:
    return [name + "\u200b" * names[:index].count(name) for index, name in enumerate(names)]


def _bars(chart: Bars, width: int) -> Spec:
    categories = _distinct([clipped(name, max(18, width // 15)) for name in chart.categories])
    # The picture grows round its plot, so no label is ever cut. These are the usual margins.
    margin = _LETTER_PX * sum(max(map(len, each or [""])) for each in (categories, chart.labels)) + 16
    width = round(max(0.3 * width, width - (margin if chart.horizontal else 62)))
    names = _distinct([clipped(each.name, 42) for each in chart.series])
    along, across = ("y", "x") if chart.horizontal else ("x", "y")
    tips = (
        [
            ", ".join(f"{h}: {text_of(c)}" for h, c in zip(chart.table.headers, row, strict=True) if text_of(c))
            for row in chart.table.rows
        ]
        if chart.table and len(chart.table.rows) >= len(categories)
        else []
    )

    def row(category: int, series: int, start: float, end: float) -> Spec:
        tip = f"{chart.categories[category]}, {chart.series[series].name}: {chart.unit.text(end - start)}"
        values = {"start": start / chart.unit.scale, "end": end / chart.unit.scale}
        return {"at": categories[category], "series": names[series], "tip": tips[category] if tips else tip, **values}

    bars = [row(*segment) for segment in chart.segments()]
    lines = [
        row(index, number, 0.0, value)
        for number, each in enumerate(chart.series)
        for index, value in enumerate(each.values)
        if each.style != "bar" and value is not None
    ]
    position = {along: _category_axis(chart, categories, width), across: _value_axis(chart, [*bars, *lines], width)}
    legend = partial(_by_series, chart, names, width)
    layers = [
        {
            "data": {"values": bars},
            "mark": {"type": "area", "interpolate": "step", "aria": False}
            if chart.area
            else {"type": "bar", "stroke": "white", "strokeWidth": 0.5},
            "encoding": position
            | {f"{across}2": {"field": "start"}, "fill": legend(True, chart.colors), "description": {"field": "tip"}},
        }
    ]
    if not bars and lines:
        layers.clear()
    if lines:
        dashes = [[5, 3] if each.style == "dashed" else [1, 0] for each in chart.series]
        look = {"stroke": legend(False, chart.colors), "strokeDash": legend(False, dashes)}
        mark = {"type": "line", "strokeWidth": 1.8, "aria": False, "interpolate": "step" if chart.area else "linear"}
        layers.append({"data": {"values": lines}, "mark": mark, "encoding": position | look})
        dots = {"type": "point", "filled": True, "size": 30, "color": INK, "opacity": 0 if chart.area else 1}
        layers.append(
            {"data": {"values": lines}, "mark": dots, "encoding": position | {"description": {"field": "tip"}}}
        )
    if chart.labels:
        ends = dict(
            zip(categories, (each / chart.unit.scale for each in chart.offsets or [0.0] * len(categories)), strict=True)
        )
        for bar in bars:
            ends[bar["at"]] = max(ends[bar["at"]], bar["start"], bar["end"])
        texts = [{"at": at, "end": ends[at], "text": text} for at, text in zip(categories, chart.labels, strict=True)]
        mark = {"type": "text", "align": "left", "dx": 4, "aria": False}
        layers.append({"data": {"values": texts}, "mark": mark, "encoding": position | {"text": {"field": "text"}}})
    return {"width": width, "height": _ROW_PX * len(categories) if chart.horizontal else 170, "layer": layers}


def _by_series(
    chart: Bars, names: list[str], width: int, for_bars: bool, looks: list[object] | list[str] | list[list[int]]
) -> Spec:
    own = [index for index, each in enumerate(chart.series) if (each.style == "bar") == for_bars]
    columns = max(1, int((width + 20) / (28 + _LETTER_PX * max((len(names[index]) for index in own), default=1))))
    legend = {
        "columns": columns,
        "labelLimit": 280,
        "symbolType": "square" if for_bars else "stroke",
        "symbolStrokeWidth": 2 * (not for_bars),
    }
    scale = {"domain": [names[index] for index in own], "range": [looks[index] for index in own]}
    return {
        "field": "series",
        "type": "nominal",
        "scale": scale,
        "legend": legend if len(names) > chart.horizontal else None,
    }


def _category_axis(chart: Bars, categories: list[str], width: int) -> Spec:
    axis: Spec = {"title": None, "labelAngle": 0, "ticks": False, "labelPadding": 5, "labelLimit": 400}
    if chart.area:
        # The categories are hours, such as "Jan 14, 00:00".
        days = categories[:: 24 * (1 + (width < 450))]
        axis |= {"values": days, "labelExpr": "split(datum.value, ',')[0]", "ticks": True, "labelAlign": "left"}
    elif not chart.horizontal:
        room = width / (10 + _LETTER_PX * max(map(len, categories)))
        axis["values"] = categories[:: math.ceil(len(categories) / max(1, min(room, _MOST_TICKS)))]
    scale = {"domain": categories, "paddingInner": 0 if chart.area else 0.25, "type": "band"}
    if not chart.horizontal and len(categories) < 4:
        scale["paddingOuter"] = (4 - len(categories)) / 2
    return {"field": "at", "type": "ordinal", "scale": scale, "axis": axis}


def _value_axis(chart: Bars, rows: list[Spec], width: int) -> Spec:
    axis: Spec = {"title": chart.unit.label, "tickCount": 5, "domain": False, "ticks": False, "format": ",~r"}
    encoding = {"field": "end", "type": "quantitative", "axis": axis, "stack": None}
    if chart.domain:
        years = range(math.ceil(chart.domain[0]), math.floor(chart.domain[1]) + 1)
        axis |= {"format": "d", "values": list(years[:: math.ceil(len(years) * 36 / width)]), "labelFlush": True}
        return encoding | {"scale": {"domain": list(chart.domain), "nice": False}}
    if not any(row["start"] or row["end"] for row in rows):
        return encoding | {"scale": {"domain": [0, 1]}}
    return encoding | {"scale": {"zero": chart.from_zero}}


def _heatmap(chart: Heatmap, width: int) -> Spec:
    cells = [
        {
            "row": row,
            "column": column,
            "value": value,
            "tip": f"{row}, {chart.headings[1].lower()} {column}: {chart.unit.text(value)}",
        }
        for row, values in zip(chart.rows, chart.values, strict=True)
        for column, value in zip(chart.columns, values, strict=True)
        if value is not None
    ]
    plain = {"ticks": False, "domain": False, "labelAngle": 0}
    scale = {
        "domain": [step / (len(SHADES) - 1) for step in range(len(SHADES))],
        "range": list(SHADES),
        "clamp": True,
        "interpolate": "rgb",
    }
    return {
        "width": width - 36,
        "height": 13 * len(chart.rows),
        "data": {"values": cells},
        "mark": {"type": "rect", "stroke": "white", "strokeWidth": 0.5},
        "encoding": {
            "x": {
                "field": "column",
                "type": "ordinal",
                "scale": {"domain": list(chart.columns)},
                "axis": plain | {"title": chart.headings[1], "values": list(chart.columns[:: 3 if width < 450 else 2])},
            },
            "y": {
                "field": "row",
                "type": "ordinal",
                "scale": {"domain": list(chart.rows)},
                "axis": plain | {"title": None},
            },
            "fill": {
                "field": "value",
                "type": "quantitative",
                "scale": scale,
                "legend": {"format": ".0%", "gradientThickness": 8, "gradientLength": 180},
            },
            "description": {"field": "tip"},
        },
    }
