"""The working tree as a source of edits, merged with those in the agent's log."""

from flipwatch.sources.tree.net_diff import ChangedFile
from flipwatch.sources.tree.working_tree import WorkingTree

__all__ = ["ChangedFile", "WorkingTree"]
