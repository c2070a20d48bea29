"""Direct multi-step forecasting: a ridge regression, and networks that predict its residuals.

The modules of this package share these terms:

- The origin of a forecast is the row of its first step.
- The lookback is the number of steps before the origin that a forecast reads, and the horizon is
  the number of steps that it predicts.
- A season is a period in steps, such as 24 for a daily pattern in hourly data.
- A covariate's role is "past", "future" or "static": it is known up to the origin, known for the
  horizon too, or constant within a series.
- A panel holds any number of encoded series. A series' tail is its last lookback window.
"""
