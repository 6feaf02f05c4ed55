"""The route to which assets/uploads.js posts files. Waitress refuses those past the limit."""

from flask import Blueprint, Response, request

from backend.errors import InputError
from components.uploads import ROUTE
from ionsight.server.guards import plain
from tasks import inbox

blueprint = Blueprint("uploads", __name__)


@blueprint.post(ROUTE)
def receive() -> Response:
    try:
        return plain(inbox.receive(request.stream), 201)
    except InputError as error:
        return plain(str(error), 507)
