"""Runs the command line in this process."""

import json

from typer.testing import CliRunner

from siteopt.cli.main import app


def run(*arguments, report=False):
    """A solve writes no report unless it is asked for, which saves seconds."""
    arguments += ("--no-report",) * (arguments[0] == "solve" and not report)
    result = CliRunner().invoke(
        app, [str(argument) for argument in arguments], env={"SITEOPT_DEBUG": "1"}, catch_exceptions=False
    )
    assert "Traceback" not in result.output
    return result


def run_json(*arguments):
    result = run(*arguments, "--json")
    return result.exit_code, json.loads(result.stdout)
