"""Loading of a dataset from tensorflow-datasets into memory."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from tcnjax.data.examples import Examples
from tcnjax.data.splits import Splits
from tcnjax.datasets.download import USER_AGENT, get_data_directory
from tcnjax.datasets.preprocessing import pad_sequences, standardize_features
from tcnjax.errors import DataError, warn_about_data
from tcnjax.validation import check_count

if TYPE_CHECKING:
    from tensorflow_datasets.core import DatasetBuilder, DatasetInfo
    from tensorflow_datasets.core.data_sources.base import BaseDataSource

MAX_VALUES_PER_SPLIT = 1_000_000_000


class LabeledDataset(NamedTuple):
    """The result of `tfds`.

    Attributes:
        splits: The training, validation and test examples.
        classes: The number of classes, or None if the labels are regression targets.
    """

    splits: Splits
    classes: int | None


def tfds(
    name: str,
    input: str | None = None,
    label: str | None = None,
    data_dir: str | Path | None = None,
    features: int | None = None,
) -> LabeledDataset:
    """Prepares a dataset of tensorflow-datasets and reads it into memory.

    The first axis of an input is time, and may vary in length. Its other axes are flattened into
    features, which are standardized.

    Args:
        name: The name of the dataset in tensorflow-datasets, such as "mnist".
        input: The key of the input feature, with "/" between the levels of a nested key. Defaults
            to the first of the dataset's supervised keys.
        label: The key of the label feature. Defaults to the second supervised key.
        data_dir: The data directory, in whose subdirectory `tfds` the dataset is prepared. Defaults
            to `TCNJAX_DATA`, or else the user's cache.
        features: If given, each input is reshaped to this many values per step. For an image, 1
            gives one pixel per step.

    Returns:
        The named tuple `(splits, classes)`. In each split, `x` has shape
        `[examples, time, features]`. If the dataset has no labeled validation split, 10% of the
        training split is held out. `splits.test` is None if it has no labeled test split.
        `classes` is the number of classes, or None if the labels are regression targets.

    Raises:
        DataError: A download fails, a feature is not numeric, the dataset has no labeled training
            split, or a split has over a billion input values. Also raised if TensorFlow is not
            installed and the dataset needs it for more than file access and PNG encoding.
        SettingsError: `features` is not a positive integer.
    """
    # Deferred because tensorflow-datasets is slow to import.
    import tensorflow_datasets

    from tcnjax.datasets.tensorflow_substitutes import substitute_tensorflow

    if features is not None:
        check_count("features", features)
    directory = get_data_directory(data_dir) / "tfds"
    with _convert_errors(f"prepare {name} in {directory}"), substitute_tensorflow():
        builder = tensorflow_datasets.builder(name, data_dir=directory)
        input_key, label_key = _resolve_feature_keys(builder.info, input, label)
        _download_and_prepare(builder)
        sources = builder.as_data_source()
    if "train" not in sources:
        raise DataError(f"{name} has no split named 'train'; it has {', '.join(sources)}")

    class_count = getattr(_get_nested_item(builder.info.features, label_key), "num_classes", None)
    with _convert_errors(f"read {name} in {directory}"):
        train, valid, test = (
            _read_examples(sources[split_name], input_key, label_key, features, class_count)
            if split_name in sources
            else None
            for split_name in ("train", "validation", "test")
        )
    if train is None:
        raise DataError(f"the train split of {name} has no labels")
    if valid is None:
        train, valid = train.split(max(len(train) // 10, 1))
    splits = [train, valid] if test is None else [train, valid, test]
    return LabeledDataset(Splits(*standardize_features(*splits)), class_count)


def _download_and_prepare(builder: "DatasetBuilder") -> None:
    from unittest import mock  # Deferred because it is slow to import.

    # tensorflow-datasets has no option for request headers.
    user_agent_patch = mock.patch("requests.utils.default_user_agent", return_value=USER_AGENT)
    with user_agent_patch, redirect_stdout(sys.stderr):
        # The default file format can be read only with TensorFlow.
        builder.download_and_prepare(file_format="array_record")


@contextmanager
def _convert_errors(action: str) -> Iterator[None]:
    """Converts any exception to a `DataError` that names the failed `action`."""
    try:
        yield
    except DataError:
        raise
    except Exception as error:  # Builders run arbitrary code, which may raise any exception.
        if _is_missing_tensorflow(error):
            raise DataError(
                f"tensorflow-datasets cannot {action}: this dataset's builder needs TensorFlow, "
                "which is not installed. Install tensorflow, or prepare the dataset on a machine "
                "that has it and copy that directory; reading prepared data does not need it"
            ) from error
        cause = error.__cause__ or error
        first_line = next(iter(str(cause).strip().splitlines()), "")
        raise DataError(
            f"tensorflow-datasets cannot {action} ({type(cause).__name__}: {first_line})"
        ) from error


def _is_missing_tensorflow(error: BaseException | None) -> bool:
    """Returns whether `error`, or an exception in its chain, is a failed import of TensorFlow."""
    if error is None:
        return False
    is_failed_import = isinstance(error, ImportError) and error.name == "tensorflow"
    return is_failed_import or _is_missing_tensorflow(error.__cause__ or error.__context__)


def _resolve_feature_keys(
    info: "DatasetInfo", input_key: str | None, label_key: str | None
) -> tuple[str, str]:
    """Returns the validated input and label keys, which default to the supervised keys."""
    default_input_key, default_label_key, *_ = info.supervised_keys or (input_key, label_key)
    return (
        _validate_feature_key(info, "input", input_key or default_input_key),
        _validate_feature_key(info, "label", label_key or default_label_key),
    )


def _validate_feature_key(info: "DatasetInfo", parameter_name: str, key: object) -> str:
    if isinstance(key, str) and _is_numeric_feature(info, key):
        return key
    raise DataError(
        f"`{parameter_name}` must name a numeric feature, got {key!r}; "
        f"{info.name} has {', '.join(info.features.keys())}"
    )


def _is_numeric_feature(info: "DatasetInfo", key: str) -> bool:
    try:
        return np.dtype(_get_nested_item(info.features, key).np_dtype).kind in "fiub"
    except (KeyError, TypeError, AttributeError):
        return False


def _get_nested_item(tree: Any, key: str) -> Any:
    """Returns `tree["a"]["b"]` for the key "a/b". `tree` is a record or a feature specification."""
    for name in key.split("/"):
        tree = tree[name]
    return tree


def _read_examples(
    source: "BaseDataSource",
    input_key: str,
    label_key: str,
    feature_count: int | None,
    class_count: int | None,
) -> Examples | None:
    """Reads one split. Returns None if it is unlabeled, which negative class labels denote."""
    sequences: list[np.ndarray] = []
    labels = []
    for index in range(len(source)):
        record = source[index]
        values = np.asarray(_get_nested_item(record, input_key))
        # Every example is padded to the size of the largest one.
        if values.size * len(source) > MAX_VALUES_PER_SPLIT:
            raise DataError(
                f"feature {input_key!r} has more than {MAX_VALUES_PER_SPLIT:,} values in one "
                "split, which is the limit for reading it into memory"
            )
        step_size = feature_count or int(np.prod(values.shape[1:]))
        expected_step_size = sequences[0].shape[1] if sequences else step_size
        if values.size % step_size or step_size != expected_step_size:
            raise DataError(
                f"feature {input_key!r} of example {index} has shape {values.shape}, which does "
                f"not consist of steps of {expected_step_size} values"
            )
        sequences.append(values.astype(np.float32).reshape(-1, step_size))
        labels.append(np.asarray(_get_nested_item(record, label_key)))
    if class_count and all((label < 0).all() for label in labels):
        warn_about_data(f"the {source.split} split is ignored because it has no labels")
        return None
    x, lengths = pad_sequences(sequences)
    has_padding = lengths.min() < lengths.max()
    # `Examples` converts the list, and raises a `DataError` if the labels differ in shape.
    return Examples(x, labels, lengths if has_padding else None)  # type: ignore[arg-type]
