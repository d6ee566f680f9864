"""What a user's programs and links can depend on, as plain data.

`tests/released/record.py` runs this under the released version, and the tests run it under today's.
"""

import inspect
import json
from importlib.metadata import entry_points

import click
from click.testing import CliRunner

import graphbench
from graphbench.cli import main

SEALED, HALF_FINISHED = "benchmarks/graph/v1", "benchmarks/graph/v2"


def commands(command=main, name="graphbench"):
    """Every command's arguments in order, and its flags with their defaults and choices."""
    context = click.Context(command)
    found = {name: {"arguments": [], "flags": {}}}
    for parameter in command.params:
        info = parameter.to_info_dict()
        shape = {"required": info["required"], "nargs": info["nargs"]}
        if isinstance(parameter, click.Argument):
            found[name]["arguments"].append(shape)
            continue
        shape |= {
            "takes_a_value": not info["is_flag"],
            "choices": dict.fromkeys(info["type"].get("choices", ()), True),
        }
        if isinstance(info["default"], str | int | float):
            shape["default"] = info["default"]
        found[name]["flags"] |= dict.fromkeys(info["opts"] + info["secondary_opts"], shape)
    if isinstance(command, click.Group):
        for verb in command.list_commands(context):
            found |= commands(command.get_command(context, verb), f"{name} {verb}")
    return found


def plugin_options():
    (entry,) = entry_points(group="mkdocs.plugins", name="graphbench")
    plugin = entry.load()()
    plugin.load_config({})
    return dict(plugin.config)


def functions():
    """The parameters of the public functions, and the attributes of a record."""
    public = [getattr(graphbench, name) for name in ("generate_pages", "load_round", "load_study")]
    return {
        function.__qualname__: {
            name: {"kind": parameter.kind.name, "default": repr(parameter.default)}
            for name, parameter in inspect.signature(function).parameters.items()
        }
        for function in (*public, graphbench.Round.table)
    } | {"RunRecord": dict.fromkeys(graphbench.RunRecord.model_fields, True)}


def interface():
    return {"commands": commands(), "plugin options": plugin_options(), "functions": functions()}


def printed(*arguments):
    done = CliRunner().invoke(main, [*map(str, arguments)], catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


def values(study):
    """The JSON of every command that reads the study."""

    def data(*arguments):
        return json.loads(printed(*arguments, "--format", "json"))

    sealed, half_finished = study / SEALED, study / HALF_FINISHED
    return {
        "aggregate": data("aggregate", sealed),
        "aggregate, half finished": data("aggregate", half_finished, "--table", "cells"),
        "verdict": data("verdict", sealed),
        "compare": data("compare", sealed, half_finished),
        "regrade": data("regrade", sealed),
        "check": {found["code"]: found for found in data("check", sealed)},
        "frame": json.loads(graphbench.load_round(sealed).frame().head(1).to_json(orient="records")),
    }


def addresses(study, site):
    """Builds the study, and gives its pages and downloads."""
    printed("build", study / "benchmarks", "--out", site, "--strict")
    files = (path for path in sorted(site.glob("benchmarks/**/*")) if path.is_file())
    return [path.relative_to(site).as_posix() for path in files if path.suffix != ".txt"]
