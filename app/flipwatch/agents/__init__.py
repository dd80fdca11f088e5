"""The agents that flipwatch knows.

In an agent's package, `format.py` recognises and finds its logs, and names the decoders that turn its log and
its stdout into events. Their structs hold only the fields that we read, and most load only when they are
needed. `launcher.py` knows its options and its process. `formats.py` and `launchers.py` list them.
"""
