"""The temporal convolutional network (TCN).

`model.py` defines the residual blocks once. A pass object determines the steps at which their
convolutions are evaluated: all steps (`full_pass.py`), only those that the last outputs depend on
(`last_step_pass.py`), or one chunk of a stream (`stream_pass.py`).
"""
