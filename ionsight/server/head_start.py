"""Begin a page's work when its address is first asked for, while the browser is still loading.

That work is the page's `head_start` in Dash's registry, or else its layout, which starts its job.
"""

from contextlib import suppress
from contextvars import copy_context
from typing import Any

import dash
from flask import Blueprint, Response, copy_current_request_context, request

from backend.errors import InputError
from tasks.sharing import Recent

blueprint = Blueprint("head_start", __name__)
_begun = Recent(256)


def requested_page() -> dict[str, Any]:
    """Its entry in Dash's registry, or an empty one."""
    return next((page for page in dash.page_registry.values() if page["path"] == request.path), {})


@blueprint.after_app_request
def begin_after(response: Response) -> Response:
    page = requested_page()
    if not page or response.status_code != 200:  # as for a visitor who must log in first
        return response
    query = {key: rest[0] if len(rest) == 1 else rest for key, rest in request.args.lists()}

    @copy_current_request_context
    def begin() -> tuple[None, int]:
        with suppress(InputError):  # the page meets it again, and shows it
            page.get("head_start", page["layout"])(**query)
        return None, 1

    # The context holds the visitor's name, for the jobs that this starts.
    context, address = copy_context(), request.full_path
    response.call_on_close(lambda: context.run(_begun.get, address, begin))
    return response
