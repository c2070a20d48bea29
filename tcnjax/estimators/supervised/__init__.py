"""Classification, regression and segmentation of recordings.

A recording is one input sequence, of shape `[time, features]`. A segment is a range of steps within
one recording, and a window is a segment that is short enough for the network to read in one pass.
"""
