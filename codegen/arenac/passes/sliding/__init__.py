"""Sliding windows: a run takes only the newest rows of the first input, and reuses what earlier runs computed.

`window.py` gives the model that meaning, `locality.py` says which rows each operator reads, `rows.py` chooses the rows
to compute and to remember, and `reuse.py` rewrites the layers for them.
"""
