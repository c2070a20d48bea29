"""Fitting, prediction and evaluation of an estimator on files, with tables and plots as results."""
