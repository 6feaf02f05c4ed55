"""The colours and type of every page and figure.

Figures are written once, in the light theme's colours, which is also how they export.
assets/figures.css repaints INK, MUTED, GRID and AXIS in the dark theme; the other
colours read well on both.
"""

from typing import Any

FONT = "Inter, system-ui, -apple-system, 'Segoe UI', Roboto, Helvetica, Arial, sans-serif"

INK = "#1b2430"
MUTED = "#566272"
AXIS = "#aab4c0"
GRID = "#e8ecf0"
CLEAR = "rgba(0,0,0,0)"

ACCENT = "#1591a8"
CONTRAST = "#e0701a"
NEUTRAL = "#8793a2"

# After Okabe and Ito's and Tol's colour-blind-safe sets, kept to tones that suit both themes.
SERIES = (
    ACCENT,
    CONTRAST,
    "#8a6fdf",
    "#2fa36b",
    "#d65c9d",
    "#c9a100",
    "#5aa9f0",
    NEUTRAL,
    "#c4453c",
    "#8fa32b",
)


def series_colour(index: int) -> str:
    return SERIES[index % len(SERIES)]


def translucent(colour: str, opacity: float) -> str:
    red, green, blue = bytes.fromhex(colour.removeprefix("#"))
    return f"rgba({red},{green},{blue},{opacity})"


# Scales fade into the card behind them, so one scale serves both themes.
_TEAL, _RUST, _BLUE = "#087083", "#b8440c", "#1f62b8"
SEQUENTIAL = [[0, translucent(_TEAL, 0.06)], [1, translucent(_TEAL, 1)]]
SEQUENTIAL_WARM = [[0, translucent(_RUST, 0.06)], [1, translucent(_RUST, 1)]]
DIVERGING = [
    [0, translucent(_BLUE, 1)],
    [0.5, translucent(_BLUE, 0.03)],
    [0.5, translucent(_RUST, 0.03)],
    [1, translucent(_RUST, 1)],
]

_AXIS_STYLE = {
    "gridcolor": GRID,
    "linecolor": AXIS,
    "tickcolor": AXIS,
    "zerolinecolor": AXIS,
    "zeroline": False,
    "showline": True,
    "ticks": "outside",
    "ticklen": 4,
    "automargin": True,
    "exponentformat": "power",
    "tickfont": {"size": 11, "color": MUTED},
    "title": {"font": {"size": 12, "color": MUTED}, "standoff": 8},
}
COLOUR_BAR = {
    "thickness": 10,
    "outlinewidth": 0,
    "xpad": 6,
    "ypad": 0,
    "tickfont": {"size": 11, "color": MUTED},
    "title": {"side": "right", "font": {"size": 12, "color": MUTED}},
}
PLOTLY_TEMPLATE: dict[str, Any] = {
    "layout": {
        "font": {"family": FONT, "size": 12, "color": INK},
        "paper_bgcolor": CLEAR,
        "plot_bgcolor": CLEAR,
        "colorway": SERIES,
        "colorscale": {"sequential": SEQUENTIAL, "diverging": DIVERGING},
        "coloraxis": {"colorbar": COLOUR_BAR},
        "margin": {"l": 52, "r": 12, "t": 12, "b": 40},
        "xaxis": _AXIS_STYLE,
        "yaxis": _AXIS_STYLE,
        "legend": {"orientation": "h", "x": 0, "y": 1.01, "yanchor": "bottom", "bgcolor": CLEAR},
        "hoverlabel": {
            "bgcolor": "#222c39",
            "bordercolor": "#222c39",
            "font": {"family": FONT, "size": 12, "color": "#ffffff"},
        },
        "modebar": {"bgcolor": CLEAR, "color": NEUTRAL, "activecolor": ACCENT},
        "annotationdefaults": {"showarrow": False, "arrowcolor": MUTED},
    },
    "data": {
        "scatter": [{"line": {"width": 1.6}}],
        "heatmap": [{"colorbar": COLOUR_BAR}],
    },
}

_CONTROLS = [
    "Autocomplete",
    "Button",
    "Chip",
    "InputWrapper",
    "MultiSelect",
    "Radio",
    "RadioGroup",
    "SegmentedControl",
    "Switch",
    "TagsInput",
    "Textarea",
    "TextInput",
]
MANTINE_THEME: dict[str, Any] = {
    "fontFamily": FONT,
    "headings": {"fontFamily": FONT, "fontWeight": "600"},
    "fontSizes": {"xs": "0.8125rem", "sm": "0.875rem", "md": "0.875rem"},
    "primaryColor": "petrol",
    "primaryShade": 7,
    "defaultRadius": 6,
    "cursorType": "pointer",
    "respectReducedMotion": True,
    "colors": {
        "petrol": [
            *("#e7f6f9", "#cfecf2", "#a2dae5", "#70c8d9", "#4cbcd1"),
            *("#2aa7be", ACCENT, _TEAL, "#075e6e", "#064b58"),
        ],
        "dark": [
            *("#e3e8ee", "#bcc6d2", "#9aa7b6", "#8593a3", "#364150"),
            *("#29323e", "#1d252f", "#161c24", "#11161d", "#0d1218"),
        ],
    },
    "components": {name: {"defaultProps": {"size": "xs"}} for name in _CONTROLS}
    | {
        "Checkbox": {"defaultProps": {"size": "xs", "radius": 3}},  # rounder looks like a radio
        "Combobox": {"defaultProps": {"keepMounted": False}},  # a closed menu need not be built
        "Select": {"defaultProps": {"size": "xs", "allowDeselect": False}},
    },
}
