"""A batch's folder. A run's own folder appears whole or not at all, so any stop leaves it fit to resume."""

import hashlib
import json
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from siteopt.atomic import refusing_to_write, write_files
from siteopt.case.case import Case
from siteopt.case.files.content import shown
from siteopt.findings import InputError, Place, refuse
from siteopt.plan.files import REPORT_FILES, check_writable, csv_text, json_text, plan_files, read_document
from siteopt.plan.schema import Plan
from siteopt.study.batch.schema import Batch, RunRecord

BATCH_FILE, RESULTS_FILE, BASE_FOLDER = "batch.json", "results.csv", "base"
_RECORD, _LOCK, _UNFINISHED = "run.json", ".lock", ".unfinished"
_LINKED_BYTES, _MOST_LINKED = 100_000, 64
_RESERVED = re.compile(r"con|prn|aux|nul|com\d|lpt\d")


def run_folder(scenario: str) -> str:
    """Named alike on every system, and never for two scenarios."""
    plain = re.sub(r"[^a-z0-9_]+", "-", scenario.casefold()).strip("-")[-50:]
    if plain != scenario or _RESERVED.fullmatch(plain):
        plain = f"{plain}.{hashlib.sha256(scenario.encode()).hexdigest()[:8]}".lstrip(".-")
    return f"runs/{plain}"


@contextmanager
def locked(path: Path) -> Iterator["BatchFolder"]:
    check_writable(path)
    place = Place(shown(path))
    if not (path / _LOCK).exists() and not (path / BATCH_FILE).exists():
        for name in (
            each
            for each in (RESULTS_FILE, BASE_FOLDER, "runs", "plan.json")
            if (path / each).exists() and not (path / "hedge.json").exists()
        ):
            raise refuse(place, f"it holds {name}, which is not a batch's", "Choose another folder with -o.")
    try:
        with refusing_to_write(path):
            path.mkdir(parents=True, exist_ok=True)
            (lock := FileLock(path / _LOCK)).acquire(timeout=0)
    except InputError as error:
        if isinstance(error.__context__, Timeout):
            raise refuse(
                place, "another batch is running in this folder", "Wait for it, or choose another with -o."
            ) from None
        raise
    try:
        yield BatchFolder(path)
    finally:
        shutil.rmtree(path / _UNFINISHED, ignore_errors=True)
        lock.release()


class BatchFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._linked: dict[bytes, Path] = {}

    def record(self, name: str, key: str) -> RunRecord | None:
        """Of a run that has ended, with these very inputs."""
        with suppress(InputError):
            if (self.path / name / "plan.json").is_file():
                record = read_document(self.path / name / _RECORD, RunRecord, "")
                return record if record.key == key else None
        return None

    def save_run(self, name: str, record: RunRecord, plan: Plan, case: Case) -> None:
        staging, target = self.path / _UNFINISHED, self.path / name
        files = plan_files(plan, case) | {_RECORD: json.dumps(record.model_dump(mode="json"))}
        with refusing_to_write(self.path):
            shutil.rmtree(staging, ignore_errors=True)
            (staging / "new/inputs").mkdir(parents=True)
            for file, text in files.items():
                self._write(staging / "new" / file, text.encode(), target / file)
            target.parent.mkdir(exist_ok=True)
            if target.exists():
                target.rename(staging / "old")
            (staging / "new").rename(target)

    def _write(self, path: Path, content: bytes, in_the_end: Path) -> None:
        """Hourly files are mostly the same in every run, so they are hard links where the disk has those."""
        if len(content) < _LINKED_BYTES or path.parent.name != "inputs" or path.suffix != ".csv":
            path.write_bytes(content)
            return
        digest = hashlib.sha256(content).digest()
        try:
            os.link(self._linked[digest], path)
        except (KeyError, OSError):
            path.write_bytes(content)
            self._linked = dict(list(self._linked.items())[-_MOST_LINKED:]) | {digest: in_the_end}

    def save_results(self, batch: Batch) -> None:
        columns = batch.columns
        cells = (dict(run) | {path: _cell(value) for path, value in run.set.items()} for run in batch.runs)
        table = csv_text(columns, ([row.get(name) for name in columns] for row in cells))
        write_files(
            self.path, {RESULTS_FILE: table.encode(), BATCH_FILE: json_text(batch.model_dump(mode="json")).encode()}
        )

    def set_reports_aside(self) -> None:
        """They speak of runs that are about to change."""
        with refusing_to_write(self.path):
            for name in (each for each in REPORT_FILES if (self.path / each).exists()):
                (self.path / "previous").mkdir(exist_ok=True)
                (self.path / name).replace(self.path / "previous" / name)


def _cell(value: object) -> object:
    return json.dumps(value, ensure_ascii=False) if value is None or isinstance(value, dict | list) else value
