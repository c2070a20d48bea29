"""scikit-learn estimators for recordings (`supervised`) and time series (`forecasting`).

An estimator class holds its settings and, after `fit`, one immutable fitted model. Prediction,
backtesting, streaming, export and storage are functions of that fitted model.
"""
