"""Markdown formatting of the tables of the report and the benchmark."""

from collections.abc import Iterator, Sequence

TableRows = Iterator[Sequence[str]]
"""The cells of a table's header, followed by the cells of each row."""


def format_table_lines(rows: TableRows) -> Iterator[str]:
    """Yields the lines of a Markdown table, each as soon as its row is available.

    Example:
        >>> list(format_table_lines(iter([("Model", "Score"), ("TCN", "0.99")])))
        ['| Model | Score |', '|---|---|', '| TCN | 0.99 |']
    """
    for index, cells in enumerate(rows):
        yield f"| {' | '.join(cells)} |"
        if index == 0:
            yield "|---" * len(cells) + "|"
