"""The fold: everything known about a run, from its events alone.

`state.RunState` hands each event to its parts: `spend`, `budget`, `context`, `contents`, `activity` and
`edits`, which finds flips. `findings`, `composition` and `cost` read a state when they are asked.
"""
