"""What surrounds every page: the theme, the navigation and the theme switch."""

from typing import Any

import dash
from dash import dcc, html

from components import mantine
from components.icons import icon
from components.theme import MANTINE_THEME

# The script sets the theme before the first paint, from where Mantine keeps the user's choice.
INDEX_PAGE = """<!DOCTYPE html>
<html lang="en">
<head>
{%metas%}
<title>{%title%}</title>
<link rel="icon" href="/assets/favicon.svg">
<script>
document.documentElement.dataset.mantineColorScheme =
  localStorage.getItem("mantine-color-scheme-value")?.match(/light|dark/)?.[0] ??
  (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
</script>
{%css%}
</head>
<body>
{%app_entry%}
<footer>{%config%}{%scripts%}{%renderer%}</footer>
</body>
</html>"""

# Channels, whole cells, and the rest. A new page joins the last group unless it is named here.
_GROUPS = (
    ("/",),
    ("/designer", "/compare", "/fit"),
    ("/population", "/regression", "/cascade"),
    ("/lessons", "/runs"),
)


def layout() -> mantine.Widget:
    header = html.Header(
        [
            dcc.Link([html.Span(className="logo"), "ionsight"], href="/", className="brand"),
            html.Nav(_navigation(), **{"aria-label": "Pages"}),  # type: ignore[arg-type]
            mantine.ColorSchemeToggle(
                id="theme-switch",
                lightIcon=icon("sun"),
                darkIcon=icon("moon"),
                color="gray",
                **{"aria-label": "Switch between the light and dark themes"},
            ),
        ],
        className="app-header",
    )
    return mantine.MantineProvider(
        [
            html.A("Skip to the page", href="#page", className="skip-link"),
            header,
            html.Main(dash.page_container, id="page", tabIndex=-1),
        ],
        theme=MANTINE_THEME,
        defaultColorScheme="auto",
    )


def _navigation() -> list[html.Div]:
    listed = {page["path"]: page for page in dash.page_registry.values() if _is_listed(page)}
    groups = [[listed.pop(path) for path in group if path in listed] for group in _GROUPS]
    groups[-1] += listed.values()
    return [html.Div([_link(page) for page in group]) for group in groups if group]


def _is_listed(page: dict[str, Any]) -> bool:
    top_level = page["path"].count("/") == 1 and not page["path_template"]
    return bool(page.get("in_navigation", top_level))


def _link(page: dict[str, Any]) -> mantine.Widget:
    return mantine.NavLink(
        label=page["name"],
        href=page["relative_path"],
        active="exact" if page["path"] == "/" else "partial",
    )
