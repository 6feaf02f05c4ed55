"""The verbs that hand their keywords on."""

import pytest

import ionsight


@pytest.mark.parametrize(
    ("verb", "first"), [("optimise", 500), ("shortest", 0.1), ("check", "pr7")]
)
def test_an_unknown_keyword_names_the_verb_that_was_called(verb, first):
    with pytest.raises(
        TypeError, match=rf"^{verb}\(\) got an unexpected keyword argument 'lenght'"
    ):
        getattr(ionsight, verb)(first, lenght=3)
