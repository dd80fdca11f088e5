"""The working tree as a source of edits, merged with those in the agent's log.

A version is a file's content, named by its digest. A snapshot is a version as it was read at one moment. A
step (`Transition`) leads from one version to the next. `Trees` is the only entry. It has a
`WorkingTree` for each place in which the agent works, whose `Follower` takes each change through four stages:

1. Hear. A watcher names the paths that may have changed, and `Rescanner` finds those that it missed.
   `scope` says which paths count.
2. Read. `scanner` waits until such a file is at rest, keeps its content in `versions` and makes a snapshot.
   `baseline` knows what the file held at the start.
3. Match. `merger` holds the snapshot briefly in the file's `history`. A logged edit claims the step that it
   explains: `tool_runs` says when it can have been made, and `edit_matcher` tries it on the text.
4. Release. A step that nothing claimed is git's (`git_moves`), or a shell edit if a tool was running, or else
   an outside edit. `describe` makes the event, and `net_diff` keeps the sum.
"""

from flipwatch.worktree.net_diff import ChangedFile
from flipwatch.worktree.trees import Trees

__all__ = ["ChangedFile", "Trees"]
