"""Dash hands a page its query as it is: any key, empty values, and a list for a repeated key."""

import dash
import pytest

from ionsight.server.factory import create_app
from tasks.service import opened
from tests.processes import ROUTES

KEYS = """job protocol saved rival settings channel table factors refit more view r2 parameters
outputs measured method level ranges follow lesson self""".split()  # noqa: SIM905
VALUES = ["", "x", "\0", "[1]", "null", '[["APD", 1]]', ["pr1", "pr1"], ["", "[]"]]


@pytest.mark.parametrize("route", [*ROUTES, "lessons/sensitivity"])
def test_no_query_keeps_a_page_from_opening(route, tmp_path):
    with opened(tmp_path), create_app().server.test_request_context():
        (page,) = (page for page in dash.page_registry.values() if page["path"] == f"/{route}")
        for value in VALUES:
            for key in KEYS:
                assert page["layout"](**{key: value}).children, (key, value)
