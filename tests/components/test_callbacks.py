"""What Dash checks only in its debug mode, or leaves to the app."""

from collections import Counter

from ionsight.server.factory import create_app
from tasks.service import opened


def test_no_two_callbacks_claim_one_output():
    callbacks = create_app().server.test_client().get("/_dash-dependencies").json
    outputs = Counter(part for one in callbacks for part in one["output"].strip(".").split("..."))
    assert len(outputs) > 200
    assert [output for output, count in outputs.items() if count > 1] == []


def test_a_refusal_that_no_callback_expects_keeps_its_sentence(tmp_path):
    call = {
        "output": "population-cells.value",
        "outputs": {"id": "population-cells", "property": "value"},
        "inputs": [{"id": "population-job-id", "property": "data", "value": "deleted"}],
    }
    with opened(tmp_path):
        answer = create_app().server.test_client().post("/_dash-update-component", json=call)
    assert answer.status_code == 422 and "no such run" in answer.text
