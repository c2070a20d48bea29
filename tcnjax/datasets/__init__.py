"""The datasets of the TCN and LTRNN-SFM papers, and a loader for tensorflow-datasets.

Files are read from the data directory: the `data_dir` argument, or else the environment variable
`TCNJAX_DATA`, or else the user's cache directory. Missing files are downloaded.
"""

from tcnjax.datasets.adding import adding, move_marks
from tcnjax.datasets.copy import copy
from tcnjax.datasets.digits import digits
from tcnjax.datasets.etth1 import etth1, etth1_series
from tcnjax.datasets.gesture import gesture, gesture_segments
from tcnjax.datasets.har import har, har_recordings
from tcnjax.datasets.mnist import distort_mnist, mnist
from tcnjax.datasets.music import jsb, nottingham, transpose
from tcnjax.datasets.texts import lambada, ptb_char, ptb_word, text8, wikitext103
from tcnjax.datasets.tfds_loader import tfds

__all__ = [
    "adding",
    "copy",
    "digits",
    "distort_mnist",
    "etth1",
    "etth1_series",
    "gesture",
    "gesture_segments",
    "har",
    "har_recordings",
    "jsb",
    "lambada",
    "mnist",
    "move_marks",
    "nottingham",
    "ptb_char",
    "ptb_word",
    "text8",
    "tfds",
    "transpose",
    "wikitext103",
]
