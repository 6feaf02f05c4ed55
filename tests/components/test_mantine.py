"""Our thin widgets, against the classes that dash-mantine-components generates."""

import ast

import dash
import dash_mantine_components as generated
import pytest

from components import mantine, shell
from ionsight.server.factory import create_app
from tasks.build import APP_ROOT
from tasks.service import opened
from tests.processes import ROUTES


def test_only_properties_that_mantine_draws_as_components_are_slots():
    widgets = mantine.Widget.__subclasses__()
    assert len(widgets) > 20
    for widget in widgets:
        assert getattr(mantine, widget._type) is widget
        assert set(widget._children_props) <= set(getattr(generated, widget._type)._children_props)


def test_every_property_named_in_the_source_exists():
    calls = [
        node
        for folder in ("pages", "components")
        for path in (APP_ROOT / folder).rglob("*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Call) and ast.unparse(node.func).startswith("mantine.")
    ]
    assert len(calls) > 100
    for call in calls:
        known = getattr(generated, call.func.attr).__init__.__signature__.parameters
        assert {keyword.arg for keyword in call.keywords} - {None} <= set(known), ast.unparse(call)


@pytest.mark.parametrize("route", ROUTES)
def test_each_page_sends_what_the_generated_classes_would(route, tmp_path, monkeypatch):
    built, build = [], mantine.Widget.__init__

    def note(widget, *children, **properties):
        build(widget, *children, **properties)
        built.append((widget, children, properties))

    monkeypatch.setattr(mantine.Widget, "__init__", note)
    with opened(tmp_path), create_app().server.test_request_context():
        shell.layout()
        next(p for p in dash.page_registry.values() if p["path"] == f"/{route}")["layout"]()
    assert built
    for widget, children, properties in built:
        ours = widget.to_plotly_json()
        theirs = getattr(generated, widget._type)(*children, **properties).to_plotly_json()
        assert ours | {"props": {"children": None} | ours["props"]} == theirs | {
            "props": {"children": None} | theirs["props"]
        }
        holding = {name for name, value in properties.items() if hasattr(value, "to_plotly_json")}
        assert holding <= {"children", *widget._children_props}
