import pytest

from ionsight.server.factory import create_app
from tasks.service import opened

create_app()  # pages can be imported only once there is an app


@pytest.fixture(scope="module")
def jobs(tmp_path_factory):
    with opened(tmp_path_factory.mktemp("lessons"), workers=1) as jobs:
        jobs.start()
        yield jobs


@pytest.fixture(scope="module")
def finished(jobs):
    """Call a function of a `View` until its jobs are done, and give what it returns."""
    from pages.lessons.view import View, Waiting

    def call(function, *arguments, **settings):
        while True:
            view = View()
            try:
                returned = function(view, *arguments, **settings)
            except Waiting:
                returned = None
            if not view.is_waiting:
                return view if returned is None else returned
            status = jobs.wait(view.job)
            assert status.state == "done", status.error

    return call


@pytest.fixture(scope="module")
def finding(finished):
    """The sentence that a lesson shows."""
    from pages.lessons.catalogue import LESSONS

    def read(slug, **given):
        settings = LESSONS[slug].settings(given)
        assert given.items() <= settings.items(), "the lesson has no such setting"
        return finished(LESSONS[slug].draw, **settings).finding

    return read
