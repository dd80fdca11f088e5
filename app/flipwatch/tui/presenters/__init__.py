"""Turn the state of a run into what the widgets draw. Foreign text is made inert here."""
