"""Regenerates the tables and figures of docs/papers.md from the result files."""

import re
from collections.abc import Sequence
from pathlib import Path

from experiments.argument_parsing import FlagParser, parse_path
from experiments.markdown import format_table_lines
from experiments.report import figures, ltrnn_tables, tcn_tables
from experiments.report.result_store import ResultStore
from experiments.result_files import RESULTS_DIRECTORY
from tcnjax.cli.error_handling import run_with_error_handling
from tcnjax.serialization.atomic_write import write_atomically

PAGE_PATH = Path(__file__).parents[2] / "docs/papers.md"

TABLE_GENERATORS = {
    "tcn": tcn_tables.generate_tcn_table,
    "baselines": tcn_tables.generate_baselines_table,
    "memory": tcn_tables.generate_memory_table,
    "language": tcn_tables.generate_language_table,
    "recordings": ltrnn_tables.generate_recordings_table,
    "aims": ltrnn_tables.generate_targets_table,
    "long_memory": ltrnn_tables.generate_long_memory_table,
    "depth": ltrnn_tables.generate_depth_table,
    "claims": ltrnn_tables.generate_claims_table,
}
"""The generator of the table that follows each `<!-- NAME -->` marker in the page."""

FIGURE_FUNCTIONS = {
    "convergence": figures.plot_convergence,
    "memory_and_depth": figures.plot_memory_and_depth,
}
"""The function that plots each file `figures/NAME.png`."""


def replace_tables(page: str, results: ResultStore) -> str:
    """Returns `page` with each table between `<!-- NAME -->` and `<!-- end -->` regenerated."""

    def format_region(match: re.Match[str]) -> str:
        name = match[1]
        lines = format_table_lines(TABLE_GENERATORS[name](results))
        return "\n".join([f"<!-- {name} -->", *lines, "<!-- end -->"])

    return re.sub(r"<!-- (\w+) -->\n.*?<!-- end -->", format_region, page, flags=re.DOTALL)


def main(argv: Sequence[str] | None = None) -> None:
    """Runs the command with the arguments `argv`, or with those of the process by default."""
    parser = FlagParser("python -m experiments.report", __doc__)
    parser.add_argument(
        "--results", type=parse_path, default=RESULTS_DIRECTORY, help="the result files' directory"
    )
    parser.add_argument(
        "--out", type=parse_path, default=PAGE_PATH.parent, help="the output directory"
    )
    arguments = parser.parse_with_suggestions(argv)
    if not any(arguments.results.glob("*.json")):
        parser.error(f"{arguments.results} has no result files; create them with experiments.sweep")
    if arguments.out.is_file():
        parser.error(f"--out must be a directory, but {arguments.out} is a file")

    results = ResultStore(arguments.results)
    output_path = arguments.out / PAGE_PATH.name
    write_atomically(output_path, replace_tables(PAGE_PATH.read_text(), results).encode())
    figure_directory = arguments.out / "figures"
    figure_directory.mkdir(exist_ok=True)
    for name, plot_figure in FIGURE_FUNCTIONS.items():
        plot_figure(results).savefig(figure_directory / f"{name}.png")
    print(f"wrote {output_path} and {figure_directory}")


if __name__ == "__main__":
    run_with_error_handling(main)
