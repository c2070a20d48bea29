"""Command-line parsing that derives flags from dataclass fields and reports errors in one line."""

import argparse
import dataclasses
import difflib
import types
import typing
from collections.abc import Collection, Sequence
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, NoReturn, Protocol, TypeVar

from tcnjax import SettingsError

_INTERNAL_FIELDS = ("parent", "name", "axis_name", "added_levels")
"""The fields that get no flag, because Flax, the library or `--task` sets them."""
_BOOLEAN_LITERALS = {"true": True, "false": False}
_MIN_SUGGESTION_SIMILARITY = 0.7


class DataclassInstance(Protocol):
    """An instance of any dataclass, including a Flax module."""

    __dataclass_fields__: ClassVar[dict[str, dataclasses.Field[Any]]]


SettingsT = TypeVar("SettingsT", bound=DataclassInstance)

DATASET_OPTION_NAMES = ("data_dir", "input", "label")
"""The options that messages of `tcnjax.datasets` name, and that the commands have as flags."""


class FlagParser(argparse.ArgumentParser):
    """An argument parser that raises `SettingsError` instead of printing its usage and exiting."""

    def __init__(self, prog: str, description: str | None, *, add_help: bool = True) -> None:
        self._flag_names: list[str] = []
        super().__init__(prog, description=description, allow_abbrev=False, add_help=add_help)

    def add_argument(self, *names: str, **options: Any) -> argparse.Action:
        """Adds an argument, and records its names as candidates for spelling suggestions."""
        self._flag_names += names
        return super().add_argument(*names, **options)

    def error(self, message: str) -> NoReturn:
        """Raises `SettingsError` with `message`."""
        raise SettingsError(message)

    def add_dataclass_flags(self, settings: DataclassInstance) -> None:
        """Adds one flag per field of `settings`, with the field's value as the documented default.

        A flag that is not on the command line is absent from the parsed namespace.
        """
        for field in dataclasses.fields(settings):
            if field.name not in _INTERNAL_FIELDS:
                self._add_field_flag(field.name, field.type, getattr(settings, field.name))

    def parse_with_suggestions(self, argv: Sequence[str] | None) -> argparse.Namespace:
        """Parses `argv` like `parse_args`, but suggests the closest match for an unknown flag."""
        arguments, unknown_arguments = self.parse_known_args(argv)
        if unknown_arguments:
            flag = get_flag_name(unknown_arguments[0])
            matches = difflib.get_close_matches(
                flag, self._flag_names, n=1, cutoff=_MIN_SUGGESTION_SIMILARITY
            )
            hint = f"did you mean {matches[0]}?" if matches else "add --help to list the flags"
            self.error(f"unrecognized argument {flag}; {hint}")
        return arguments

    def _add_field_flag(self, name: str, annotation: object, default: object) -> None:
        default_text = " ".join(map(str, default)) if isinstance(default, tuple) else default
        add_flag = partial(
            self.add_argument,
            "--" + name.replace("_", "-"),
            default=argparse.SUPPRESS,
            help=f"default: {default_text}",
        )
        value_types = _get_union_members(annotation)
        if value_types == [bool]:
            add_flag(action=argparse.BooleanOptionalAction)
        elif typing.get_origin(value_types[0]) is Sequence:
            item_types = [*typing.get_args(value_types[0]), *value_types[1:]]
            add_flag(nargs="+", type=partial(_parse_value, item_types), action=_StoreTupleAction)
        else:
            add_flag(type=partial(_parse_value, value_types))


class _StoreTupleAction(argparse.Action):
    """Stores the values of a flag as a tuple, or `None` if the only value is "none"."""

    def __call__(
        self,
        parser: argparse.ArgumentParser,
        namespace: argparse.Namespace,
        values: Sequence[object] | None,
        option_string: str | None = None,
    ) -> None:
        setattr(namespace, self.dest, None if values == [None] else tuple(values or ()))


def _get_union_members(annotation: object) -> list[object]:
    is_union = typing.get_origin(annotation) in (types.UnionType, typing.Union)
    return list(typing.get_args(annotation)) if is_union else [annotation]


def _parse_value(value_types: Sequence[object], text: str) -> float | str | None:
    """Converts `text` to the first of `value_types`, or to `None` if the union allows it."""
    if types.NoneType in value_types and text.lower() == "none":
        return None
    if value_types[0] not in (int, float):
        # The dataclass validates non-numeric values when it is constructed.
        return _BOOLEAN_LITERALS.get(text.lower(), text)
    is_integer = value_types[0] is int
    try:
        return int(text) if is_integer else float(text)
    except ValueError:
        expected = "an integer" if is_integer else "a number"
        raise argparse.ArgumentTypeError(f"expected {expected}, got {text!r}") from None


def get_flag_name(argument: str) -> str:
    """Returns "--name" for an argument of the form "--name" or "--name=value"."""
    return argument.partition("=")[0]


def parse_path(text: str) -> Path:
    """Returns `text` as a path with `~` expanded, which the shell does not do in `--flag=~/x`."""
    return Path(text).expanduser()


def apply_overrides(settings: SettingsT, arguments: argparse.Namespace) -> SettingsT:
    """Returns a copy of `settings` with the fields that are set in `arguments` replaced."""
    return dataclasses.replace(settings, **get_field_arguments(settings, arguments))


def get_field_arguments(
    settings: DataclassInstance, arguments: argparse.Namespace
) -> dict[str, object]:
    """Returns the entries of `arguments` that are fields of `settings`, sorted by name."""
    field_names = {field.name for field in dataclasses.fields(settings)}
    return {name: value for name, value in sorted(vars(arguments).items()) if name in field_names}


def require_choice(option: str, value: str | None, choices: Collection[str]) -> str:
    """Returns `value` after checking that it is one of `choices`.

    Args:
        option: The name of the flag without its dashes, for the error message.
        value: The value of the flag, or `None` if the flag was omitted.
        choices: The valid values.

    Raises:
        SettingsError: If `value` is missing or invalid.
    """
    if value is None or value not in choices:
        reason = f"--{option} is missing" if value is None else f"unknown {option} {value!r}"
        raise SettingsError(f"{reason}; choose from {', '.join(choices)}")
    return value
