"""Formatting of model names and scores in the report."""

import statistics

from experiments.result_files import SweepResult

MODEL_TITLES = {
    "tcn": "TCN",
    "ltrnn_sfm": "LTRNN-SFM",
    "indrnn": "IndRNN",
    "lstm": "LSTM",
    "sfm": "SFM",
    "gru": "GRU",
    "rnn": "RNN",
    "eurnn": "EURNN",
}
NOT_RUN = "not run"


def format_percentage(fraction: float) -> str:
    """Returns `fraction` in percent with one or two decimals, and without a percent sign."""
    return f"{100 * fraction:.2f}".removesuffix("0")


def format_number(value: float) -> str:
    """Returns a loss or a perplexity with a precision that suits its magnitude."""
    if value < 0.005:
        return f"{value:.1e}".replace("e-0", "e-")
    if value <= 20:
        return f"{value:#.3g}"
    if value < 1000:
        return f"{value:.1f}"
    return f"{value:,.0f}"


def format_score(result: SweepResult | None) -> str:
    """Returns the mean test score, with the standard deviation if there are several seeds."""
    if result is None:
        return NOT_RUN
    format_value = format_percentage if result.metric == "accuracy" else format_number
    text = format_value(result.mean_score)
    if len(result.runs) > 1:
        text += f" ± {format_value(statistics.stdev(result.test_scores))}"
    return mark_if_truncated(text, result)


def format_score_and_time(result: SweepResult | None) -> str:
    """Returns the mean test score and the mean training time."""
    if result is None:
        return NOT_RUN
    return f"{format_score(result)} in {result.mean_seconds / 60:.0f} min"


def mark_if_truncated(text: str, result: SweepResult) -> str:
    """Returns `text`, followed by a dagger if the time budget truncated a run of `result`."""
    return f"{text} †" if result.is_truncated else text
