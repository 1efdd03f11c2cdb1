"""The errors that users are meant to see, and the parts of their messages."""

import difflib
import shlex
from collections.abc import Iterable, Mapping
from contextvars import ContextVar

IN_COMMAND = ContextVar("in_command", default=False)  # whether options are typed as flags


class InputError(ValueError):
    """A table, file or setting that cannot be used. The message is one line: the cause, then the remedy."""


class DoubtError(InputError):
    """A question that the table leaves open. `answers` gives, for the words of each answer, the options that say so.

    >>> print(DoubtError("Is 'w' a sampling weight?", {"yes": {"weight": "w"}, "no": {"weight": "none"}}))
    Is 'w' a sampling weight? If yes, add weight='w'. If no, add weight='none'.
    """

    def __init__(self, question: str, answers: Mapping[str, Mapping[str, str]]) -> None:
        super().__init__(question, answers)
        self.question, self.answers = question, answers

    def __str__(self) -> str:
        between = " " if IN_COMMAND.get() else ", "
        ways = {
            words: between.join(map(option, given, given.values(), strict=True))
            for words, given in self.answers.items()
        }
        return " ".join([self.question, *(f"If {words}, add {way}." for words, way in ways.items())])


def option(name: str, value: object = None) -> str:
    """An option, alone or with a value, as the user would type it: as a keyword, or in the command as a flag.

    >>> option("max_len"), option("count", "none")
    ('max_len', "count='none'")
    """
    if not IN_COMMAND.get():
        return name if value is None else f"{name}={value!r}"
    flag = f"--{'no-' if value is False else ''}{name.replace('_', '-')}"
    return flag if value is None or isinstance(value, bool) else f"{flag} {shlex.quote(str(value))}"


def listed(values: Iterable[object], most: int = 8) -> str:
    """Quote a few values for a message.

    >>> listed("abc", most=2)
    "'a', 'b' and 1 more"
    """
    shown = [repr(str(value)) for value in values]
    rest = f" and {len(shown) - most} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest


def not_found(what: str, name: object, choices: Iterable[object]) -> InputError:
    """The error for a name that does not exist, with the nearest ones that do."""
    names = [str(choice) for choice in choices]
    near = difflib.get_close_matches(str(name), names[:5000])
    remedy = f"Did you mean {listed(near)}?" if near else f"Choose from {listed(names)}."
    return InputError(f"There is no {what} {str(name)!r}. {remedy}")


def check_choice(what: str, name: object, choices: Iterable[object]) -> None:
    """Refuse a name that is not one of the choices."""
    if name not in (choices := list(choices)):
        raise not_found(what, name, choices)
