"""A Plotly figure in a page. assets/graph.js draws it.

Dash's own Graph plots every figure as it comes, even a placeholder or one far down the page.
"""

from typing import Any

from dash.development.base_component import Component

from components.figures import Figure


class Graph(Component):
    """Callbacks set its `figure` and `style`, and can follow two more properties.

    Attributes:
        clickData: The `x` and `y` of the point that was clicked last.
        relayoutData: Plotly's account of the last zoom.
    """

    _namespace, _type = "ionsight", "Graph"
    _prop_names = available_properties = ["id", "figure", "style", "clickData", "relayoutData"]
    _valid_wildcard_attributes = available_wildcard_properties = []

    def __init__(self, id: Any, figure: Figure, style: dict[str, str]) -> None:
        super().__init__(id=id, figure=figure, style=style)
