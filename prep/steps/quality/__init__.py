"""Heuristic quality rules. Each is a measure of a text, called a signal, and a limit on it.

`gopher.py`, `c4.py` and `fineweb.py` each list a paper's rules, and measure their signals. They
count in the compiled core if they can, and the Python beside each such call states what is counted.
`rule_sets.py` runs them on a text, `limits.py` reads a user's own limits, and `steps.py` has the
steps behind the options `quality` and `signals`.
"""
