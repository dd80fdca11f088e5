"""The dark and the light palette."""

from textual.theme import Theme


def _variables(track: str, thumb: str) -> dict[str, str]:
    return {
        **{f"scrollbar{state}": thumb for state in ("", "-hover", "-active")},
        **{f"scrollbar-background{state}": track for state in ("", "-hover", "-active")},
        "scrollbar-corner-color": track,
        "button-focus-text-style": "bold",
    }


DARK = Theme(
    "flipwatch-dark",
    primary="#6cb6ff",
    secondary="#76d4dc",
    accent="#c9a2ff",
    success="#6fd08c",
    warning="#f0bd5a",
    error="#ff7b82",
    foreground="#dde3ee",
    background="#11151c",
    surface="#1d2430",
    panel="#2a3342",
    variables=_variables("#11151c", "#46536a"),
)
LIGHT = Theme(
    "flipwatch-light",
    primary="#0b62c4",
    secondary="#0e7480",
    accent="#7a3fd1",
    success="#17793a",
    warning="#9a5f00",
    error="#c8232f",
    foreground="#161b22",
    background="#fcfcfa",
    surface="#e9edf2",
    panel="#d8dee7",
    dark=False,
    variables=_variables("#fcfcfa", "#a9b3c2"),
)
