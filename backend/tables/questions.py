"""What to ask when a file can be read in more than one way."""

from collections.abc import Mapping
from typing import TypeAlias

from backend.errors import InputError

# A question's key, such as "time_unit", to the chosen value.
Answers: TypeAlias = Mapping[str, str]


class Question(InputError):
    """Read the file again with `answers[key]` set to one of `choices` (value to label)."""

    def __init__(self, question: str, key: str, choices: dict[str, str]) -> None:
        super().__init__(question, key, choices)
        self.question, self.key, self.choices = question, key, choices

    def __str__(self) -> str:
        return f"{self.question} Set {self.key} to {' or '.join(map(repr, self.choices))}."


def answer(answers: Answers, key: str, choices: Mapping[str, object]) -> str | None:
    """The user's choice, if one was made."""
    chosen = answers.get(key)
    if chosen is not None and chosen not in choices:
        raise InputError(f"The {key} must be {' or '.join(map(repr, choices))}, not {chosen!r}.")
    return chosen
