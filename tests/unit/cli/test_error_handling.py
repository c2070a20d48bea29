"""Tests of the conversion of library options in messages to command-line flags."""

import pytest

from tcnjax.cli.error_handling import replace_options_with_flags

FLAG_NAMES = ("id", "rows", "date_order")


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("set `id`", "set --id"),
        ("set `date_order`", "set --date-order"),
        ("set `rows='steps'` or `id`", "set --rows 'steps' or --id"),
        ("set `id='store_name'`", "set --id 'store_name'"),
        ("the model's `id` and the file's `rows`", "the model's --id and the file's --rows"),
        ("column '`id`' repeats; set `id`", "column '`id`' repeats; set --id"),
        ('column "it\'s `rows`" repeats; set `id`', 'column "it\'s `rows`" repeats; set --id'),
    ],
    ids=[
        "name",
        "underscore-in-name",
        "name-and-value",
        "underscore-in-value",
        "apostrophes",
        "single-quoted-text",
        "double-quoted-text",
    ],
)
def test_backticked_options_outside_quotes_become_flags(message, expected):
    assert replace_options_with_flags(message, FLAG_NAMES) == expected


@pytest.mark.parametrize("message", ["call `fit`", "set `stride=2`", "the id has 3 rows", "a `id"])
def test_message_without_backticked_flag_name_is_unchanged(message):
    assert replace_options_with_flags(message, FLAG_NAMES) == message
