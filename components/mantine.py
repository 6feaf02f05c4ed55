"""The Mantine widgets that the pages use, drawn by dash-mantine-components' script.

That package's Python classes only list each widget's properties, and importing them takes over
half as long as starting Dash. These pass their properties on unread, and a test checks the
pages against the package's own lists. See https://www.dash-mantine-components.com for each one.
"""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

from dash.development.base_component import Component

_PACKAGE = "dash_mantine_components"


def script() -> Path:
    spec = find_spec(_PACKAGE)
    assert spec and spec.origin, f"{_PACKAGE} is not installed"
    return Path(spec.origin).with_name(f"{_PACKAGE}.js")


class Widget(Component):
    _valid_wildcard_attributes = available_wildcard_properties = []

    def __init__(self, children: Any = None, **properties: Any) -> None:
        # Component.__init__ would import the package, to name its version in errors.
        given = properties if children is None else {"children": children, **properties}
        self.__dict__.update(given)
        self._prop_names = self.available_properties = list(given)


def _widget(name: str, *slots: str) -> type[Widget]:
    """`slots` are the properties, besides `children`, that may hold components."""
    traits = {"_namespace": _PACKAGE, "_type": name, "_children_props": list(slots)}
    return type(name, (Widget,), {"__module__": __name__, **traits})


_CAPTIONS = ("label", "description", "error")
_SIDES = ("leftSection", "rightSection")

Autocomplete = _widget("Autocomplete", *_CAPTIONS, *_SIDES)
Button = _widget("Button", *_SIDES)
Checkbox = _widget("Checkbox", *_CAPTIONS)
Chip = _widget("Chip")
ChipGroup = _widget("ChipGroup")
ColorSchemeToggle = _widget("ColorSchemeToggle", "lightIcon", "darkIcon")
Group = _widget("Group")
MantineProvider = _widget("MantineProvider")
Modal = _widget("Modal", "title")
MultiSelect = _widget("MultiSelect", *_CAPTIONS, *_SIDES)
NavLink = _widget("NavLink", "label")
Pagination = _widget("Pagination")
Progress = _widget("Progress")
Radio = _widget("Radio", *_CAPTIONS)
RadioGroup = _widget("RadioGroup", *_CAPTIONS)
RangeSlider = _widget("RangeSlider")
SegmentedControl = _widget("SegmentedControl")
Select = _widget("Select", *_CAPTIONS, *_SIDES)
Slider = _widget("Slider")
Stack = _widget("Stack")
Switch = _widget("Switch", *_CAPTIONS)
Tabs = _widget("Tabs")
TabsList = _widget("TabsList")
TabsPanel = _widget("TabsPanel")
TabsTab = _widget("TabsTab", *_SIDES)
TextInput = _widget("TextInput", *_CAPTIONS, *_SIDES)
