"""Exit statuses, and errors as messages."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import typer

from siteopt.findings import InputError

OK, FAILED, BAD_INPUT, INFEASIBLE, NO_PLAN = range(5)
INTERRUPTED = 130
_MOST_SHOWN = 200
BY_STATUS = {"solved": OK, "stopped": OK, "infeasible": INFEASIBLE, "no_plan": NO_PLAN}


@contextmanager
def exit_status(as_json: bool = False) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        for finding in error.findings[:_MOST_SHOWN]:
            print(f"error: {finding}", file=sys.stderr)
        if len(error.findings) > _MOST_SHOWN:
            print(f"... and {len(error.findings) - _MOST_SHOWN:,} more, which --json lists.", file=sys.stderr)
        if as_json:
            print(
                json.dumps({"status": "bad_input", "errors": [found.to_json() for found in error.findings]}, indent=2)
            )
        raise typer.Exit(BAD_INPUT) from None
    except (typer.Exit, BrokenPipeError):
        raise
    except Exception as error:
        if os.environ.get("SITEOPT_DEBUG"):
            raise
        message = f"{type(error).__name__}: {error}"
        print(f"internal error: {message}\nThis is a bug in siteopt. SITEOPT_DEBUG=1 shows where.", file=sys.stderr)
        if as_json:
            print(json.dumps({"status": "internal_error", "errors": [{"message": message}]}))
        raise typer.Exit(FAILED) from None
