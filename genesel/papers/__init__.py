"""The two published protocols, and their results set against the published ones.

`relieff_ga.run` and `mice.run` compute; `comparison` and `verdicts` only read their `Results`.
"""
