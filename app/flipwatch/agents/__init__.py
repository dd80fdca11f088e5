"""The agents that flipwatch knows.

In an agent's package, `format.py` recognises and finds its logs, `rows.py` names the fields that we read, and
the decoders turn its log and its stdout into events. `launcher.py` knows its options and its process.
`formats.py` and `launchers.py` list them.
"""
