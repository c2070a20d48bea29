"""Readers that convert users' data files to recordings and time series.

The entry points are in `recordings` and `series`. Both read a tabular file into a `table.Table`,
assign a role to every column in a `layout.TableLayout`, and then parse the columns.
"""
