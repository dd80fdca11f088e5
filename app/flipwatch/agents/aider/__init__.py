"""aider. It keeps no sessions, so each launch gets an analytics log of its own."""
