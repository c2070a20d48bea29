"""Tests of the names that the `tcnjax` package exports."""

import tcnjax

PUBLIC_NAMES = [
    "EURNN",
    "GRU",
    "LSTM",
    "LTRNNSFM",
    "MODELS",
    "RNN",
    "SFM",
    "TCN",
    "ClassHead",
    "Classifier",
    "Clockwork",
    "Corpus",
    "DataError",
    "DataWarning",
    "DivergedError",
    "Examples",
    "Forecaster",
    "Head",
    "HostLostError",
    "IndRNN",
    "LanguageHead",
    "ModelFolderError",
    "PeepholeLSTM",
    "Recurrent",
    "Regressor",
    "RunFolderError",
    "SequenceModel",
    "SettingsError",
    "Splits",
    "StepHead",
    "Stream",
    "TcnjaxError",
    "TokenHead",
    "TrainResult",
    "TrainSettings",
    "ValueHead",
    "cache_compilations",
    "count_parameters",
    "create",
    "datasets",
    "deepen",
    "evaluate",
    "from_pytorch",
    "generate",
    "load",
    "load_legacy_pickle",
    "load_weights",
    "match_size",
    "plot_confusion",
    "plot_curves",
    "plot_forecast",
    "plot_spectrum",
    "read_recordings",
    "read_series",
    "reset",
    "save_weights",
    "train",
]


def test_all_lists_exactly_the_public_names():
    assert sorted(tcnjax.__all__) == sorted(PUBLIC_NAMES)


def test_every_exported_name_resolves():
    assert [name for name in tcnjax.__all__ if not hasattr(tcnjax, name)] == []
