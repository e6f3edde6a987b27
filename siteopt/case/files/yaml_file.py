"""YAML to records that know their lines, and back.

Scalars stay text: the schema decides what is a number, so a site called 007 or NO keeps its name.
"""

import io
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from siteopt.case.files import limits
from siteopt.case.files.document import Record, located
from siteopt.findings import Findings, InputError, Place, refuse

_NULLS = {"", "~", "null", "Null", "NULL"}


def parse_yaml(text: str, place: Place, findings: Findings) -> Any:
    """Parse one document. Where `place` is a cell or an option, every value gets that very place."""
    # Editors and web pages leave no-break spaces behind, which YAML would take for part of a key.
    text = re.sub(r"(?m)^[ \u00a0]+|(?<=[:-])\u00a0", lambda match: " " * len(match[0]), text)
    builder = _Builder(YAML(typ="safe", pure=True).parse(text), place, findings)
    try:
        return builder.document()
    except InputError:
        raise
    except MarkedYAMLError as error:
        line = error.problem_mark.line
        remedy = "Check the indentation and brackets, and put text with ':', '#' or '*' in quotes."
        if "\t" in "".join(text.split("\n")[line : line + 1]):
            remedy = "Use spaces in place of tabs."
        start = error.context_mark.line if error.context_mark else line
        context = f" ({error.context} from line {start + 1})" if start != line else ""
        raise refuse(builder.at(line), f"this is not valid YAML: {error.problem}{context}", remedy) from None
    except (YAMLError, ValueError, AssertionError, OverflowError) as error:
        problem = str(error).partition("\n")[0]
        raise refuse(place, f"this is not valid YAML: {problem}", "Remove that character or directive.") from None


def dump_yaml(data: Any) -> str:
    yaml = YAML(typ="safe", pure=True)
    yaml.default_flow_style = None
    yaml.sort_base_mapping_type_on_output = False  # type: ignore[assignment]
    yaml.width = 120
    stream = io.StringIO()
    yaml.dump(data, stream)
    return stream.getvalue()


class _Builder:
    def __init__(self, stream: Iterator[Any], place: Place, findings: Findings) -> None:
        self.stream, self.place, self.findings = stream, place, findings
        self.anchors: dict[str, tuple[Any, int, int]] = {}
        self.value_count = 0
        self.deepest = 0

    def at(self, line_index: int) -> Place:
        return self.place if self.place.line or self.place.field else replace(self.place, line=line_index + 1)

    def document(self) -> Any:
        result = None
        for event in self.stream:
            if isinstance(event, events.NodeEvent):
                value = self.node(event, depth=0)
                if result is not None and value is not None:
                    message = "a second YAML document starts here"
                    raise refuse(self.at(event.start_mark.line), message, "Remove the '---' above this line.")
                result = value if result is None else result
        return result

    def node(self, event: Any, depth: int) -> Any:
        place = self.at(event.start_mark.line)
        if isinstance(event, events.AliasEvent):
            if event.anchor not in self.anchors:
                raise refuse(place, f"no anchor &{event.anchor} ends before this alias", "Define it first.")
            value, size, height = self.anchors[event.anchor]
            self.count(size, depth + height, place)
            return located(value, place)
        count_before, deepest_before, self.deepest = self.value_count, self.deepest, depth
        self.count(1, depth, place)
        if isinstance(event, events.ScalarEvent):
            value = None if event.style is None and event.value in _NULLS else event.value
        elif isinstance(event, events.SequenceStartEvent):
            value = [self.node(item, depth + 1) for item in self.children()]
        else:
            value = self.record(place, depth)
        if event.anchor:
            self.anchors[event.anchor] = value, self.value_count - count_before, self.deepest - depth
        self.deepest = max(self.deepest, deepest_before)
        return value

    def count(self, values: int, depth: int, place: Place) -> None:
        self.value_count += values
        self.deepest = max(self.deepest, depth)
        if depth > limits.YAML_DEPTH:
            message = f"values are nested more than {limits.YAML_DEPTH} deep"
            raise refuse(place, message, "No case needs that: check the brackets.")
        if self.value_count > limits.YAML_VALUES:
            message = f"the file holds more than {limits.YAML_VALUES:,} values once its aliases are expanded"
            raise refuse(place, message, "Use fewer aliases, or move tables into CSV files.")

    def children(self) -> Iterator[Any]:
        while not isinstance(event := next(self.stream), events.CollectionEndEvent):
            yield event

    def record(self, place: Place, depth: int) -> Record:
        record, merged = Record(place), Record(place)
        for key_event in self.children():
            key_place = self.at(key_event.start_mark.line)
            key, value = self.node(key_event, depth + 1), self.node(next(self.stream), depth + 1)
            sources = value if isinstance(value, list) else [value]
            if not isinstance(key, str):
                self.findings.error(key_place, "a key must be plain text", "Check the brackets and colons.")
            elif key == "<<" and all(isinstance(source, Record) for source in sources):
                for source in sources:
                    merged = source.overlaid(merged)
            elif key in record:
                first = record.place_of(key).line
                self.findings.error(key_place, f"'{key}' is given twice (also on line {first})", "Keep one of them.")
            else:
                record.put(key, value, key_place)
        return merged.overlaid(record)
