"""Make the server seem slow over one callback, so that a test can act in the meantime."""

from contextlib import contextmanager


@contextmanager
def while_held(page, component_id, begin):
    """Call `begin`, and hold the callback that names this component until the block ends."""
    held = []

    def hold(route):
        if component_id in route.request.post_data and not held:
            held.append(route)
        else:
            route.continue_()

    page.route("**/_dash-update-component*", hold)
    begin()
    while not held:
        page.wait_for_timeout(20)
    yield
    held[0].continue_()
