from urllib.parse import parse_qs, urlsplit

import pytest
from msgspec.structs import replace

from backend.errors import InputError
from backend.models.choice import ChannelChoice, LogNormal
from backend.protocols.library import library_protocol
from backend.protocols.protocol import Family, Protocol
from backend.protocols.segments import Step
from ionsight.server.factory import create_app
from tasks import saved
from tasks.service import opened

MINE = replace(library_protocol("pr7"), name="a/b & <c>")


def test_a_link_reopens_its_protocol_and_prior_after_a_restart(tmp_path):
    channel = ChannelChoice(prior={"P1": LogNormal(2e-4, 0.1)})
    with opened(tmp_path):
        saved.save_protocol(MINE)
        query = parse_qs(urlsplit(saved.designer_link(MINE.name, channel)).query)
    with opened(tmp_path):
        assert saved.saved_names() == [MINE.name]
        assert saved.named_protocol(*query["protocol"]) == MINE
        assert saved.saved_channel(*query["channel"]) == channel


def test_the_page_opens_with_a_linked_prior(tmp_path):
    create_app()
    from pages.designer import layout
    from pages.designer.state import SETTINGS, read_settings

    channel = ChannelChoice(prior={"P1": LogNormal(2e-4, 0.1)})
    with opened(tmp_path):
        page = layout(channel=saved.save_channel(channel))
    assert read_settings(page[SETTINGS].data).channel == channel


def test_saving_never_replaces_another_protocol_unasked(tmp_path):
    other = replace(MINE, holding_mV=-90.0)
    with opened(tmp_path):
        saved.save_protocol(MINE)
        saved.save_protocol(MINE)
        with pytest.raises(saved.NameTaken):
            saved.save_protocol(other)
        assert saved.saved_protocol(MINE.name) == MINE
        saved.save_protocol(other, replace=True)
        assert saved.saved_protocol(MINE.name) == other


def test_whole_numbers_do_not_make_another_protocol(tmp_path):
    typed = Protocol("typed", -80, (Family((Step(81, 40),)),))
    with opened(tmp_path):
        saved.save_protocol(typed)
        saved.save_protocol(typed)
        assert saved.is_stored(typed)
        assert saved.save_under_a_free_name(typed, "typed.csv") == "typed"
        assert saved.save_under_a_free_name(replace(typed, holding_mV=0), "pr1") == "pr1 (2)"


@pytest.mark.parametrize(
    ("name", "cause"), [(" ", "needs a name"), ("x" * 121, "needs a name"), ("Pr7", "library")]
)
def test_bad_names_are_refused(tmp_path, name, cause):
    with opened(tmp_path), pytest.raises(InputError, match=cause):
        saved.save_protocol(replace(MINE, name=name))
