"""`siteopt init`."""

import json
import shlex
from pathlib import Path

from siteopt.atomic import write_files
from siteopt.case.files.content import shown
from siteopt.case.json_schema import SCHEMA_FILE, json_schema
from siteopt.findings import Place, refuse, suggest
from siteopt.resources import MODELS_DIR


def start_case(folder: Path, model: str) -> None:
    models = sorted(path.parent.name for path in MODELS_DIR.glob("*/case.yaml"))
    if model not in models:
        raise refuse(Place("--from"), f"no example is called '{model}'", suggest(model, models))
    files = {path.name: path.read_bytes() for path in sorted((MODELS_DIR / model).iterdir()) if path.is_file()}
    files["case.yaml"] = f"# yaml-language-server: $schema={SCHEMA_FILE}\n".encode() + files["case.yaml"]
    if taken := [name for name in files if (folder / name).exists()]:
        raise refuse(Place(shown(folder)), f"it already holds {taken[0]}", "Choose a new folder.")
    write_files(folder, {SCHEMA_FILE: json.dumps(json_schema(), indent=1).encode(), **files})
    case = shown(folder / "case.yaml")
    print(f"Wrote {case}. Edit it, then run:\n  siteopt solve {shlex.quote(case)}")
