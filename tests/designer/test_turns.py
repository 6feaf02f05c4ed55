from concurrent.futures import ThreadPoolExecutor

import pytest
from dash.exceptions import PreventUpdate

from components.turns import Turns


def test_only_the_newest_waiting_drawing_is_scored():
    turns = Turns()

    def score(editor, revision):
        with turns.take(editor, revision):
            return revision

    with ThreadPoolExecutor(3) as pool:
        with turns.take("one tab", 1):
            second, third = (pool.submit(score, "one tab", revision) for revision in (2, 3))
            with pytest.raises(PreventUpdate):
                second.result(timeout=60)
            assert score("another tab", 1) == 1
            assert not third.done()
        assert third.result(timeout=60) == 3
    with pytest.raises(PreventUpdate):
        score("one tab", 2)
    assert score("one tab", 3) == 3  # the same drawing, with other settings
