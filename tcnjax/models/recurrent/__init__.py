"""Recurrent models: one cell per file, scanned over time and stacked by `stack.Recurrent`."""
