"""Linen modules: the model interface, the TCN, the recurrent models, and the output heads."""
