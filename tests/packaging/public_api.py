"""List the public names, signatures and flags. `make api` saves the list as public_api.txt."""

import enum
import functools
import importlib
import inspect
import re
from pathlib import Path

import click

from gsc_cvx.cli import main

FIXTURE = Path(__file__).with_suffix(".txt")
REFERENCE = Path(__file__).parents[2] / "docs" / "api.md"


def listing():
    """Every module that the reference has is public."""
    lines = list(_commands("gsc-cvx", main))
    for name in re.findall(r"<!-- names of (\S+) -->", REFERENCE.read_text(encoding="utf-8")):
        module = importlib.import_module(name)
        for member in module.__all__:
            lines += _describe(f"{name}.{member}", getattr(module, member))
    return sorted(set(lines))


def _commands(line, command):
    for parameter in command.params:
        is_option = isinstance(parameter, click.Option)
        flags = parameter.opts + parameter.secondary_opts
        yield from (f"{line} {flag if is_option else flag.upper()}" for flag in flags)
    for name, subcommand in getattr(command, "commands", {}).items():
        yield from _commands(f"{line} {name}", subcommand)


def _describe(name, member):
    if not inspect.isclass(member):
        yield name + _signature(member)
        return
    if issubclass(member, enum.Enum):
        yield from (f"{name}.{choice.name} = {choice.value!r}" for choice in member)
    elif issubclass(member, BaseException):
        yield f"{name}: {', '.join(base.__name__ for base in member.__bases__)}"
    else:
        yield name + _signature(member)
    for base in member.__mro__:
        if base.__module__.startswith("gsc_cvx"):
            yield from (f"{name}.{line}" for line in _members(member, base) if line[0] != "_")


def _members(kind, base):
    yield from inspect.get_annotations(base)
    for name, value in vars(base).items():
        if isinstance(value, property | functools.cached_property):
            yield name
        elif inspect.isfunction(value) or isinstance(value, classmethod | staticmethod):
            yield name + _signature(getattr(kind, name))


def _signature(function):
    """Without annotations, whose text depends on the versions of other packages."""
    parameters = inspect.signature(function).parameters.values()
    public = [each.replace(annotation=each.empty) for each in parameters if each.name[0] != "_"]
    return str(inspect.Signature(public))


if __name__ == "__main__":
    FIXTURE.write_text("\n".join(listing()) + "\n", encoding="utf-8")
