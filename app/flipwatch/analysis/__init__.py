"""The fold: everything known about a run, from its events alone.

`state.RunState` hands each event to its parts: `spend`, `budget`, `context`, `contents`, `activity` and
`files`, which finds flips with `flips` and `reversals`. The other modules read a state when they are asked:
`findings`, `composition`, `sessions`, `what_if`, `cost_model`, and `simulation` with its `steps`.
"""
