"""Messages in the command's words."""

import re
from dataclasses import fields

from stulong.options import Options, flag

_NAMES = "|".join(option.name for option in fields(Options))
_QUOTED = r"""(?:'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*")"""  # as `repr` quotes a user's name or value
_VALUE = rf"(?:{_QUOTED}|\w+)"
_KEYWORD = rf"(?:{_NAMES})(?:={_VALUE}?)?(?:\ or\ (?:\w+=)?{_VALUE})*"  # as in: day_first=True or False
_MENTION = re.compile(
    rf"""(?<!\w){_QUOTED}
    | (?<![\w.-])(?P<keyword>{_KEYWORD}|\{{{_QUOTED}:\ {_QUOTED}\}})\ \((?P<flags>--[^()]+)\)
    | (?<![\w.-])(?P<name>(?=[a-z]+_)(?:{_NAMES}))(?![\w-]|\.\w)""",
    re.VERBOSE,
)


def _reworded(mention: re.Match[str]) -> str:
    if mention["name"]:
        return flag(mention["name"])
    if not mention["keyword"]:
        return mention[0]
    values = [] if " " in mention["flags"] else re.findall(_QUOTED, mention["keyword"])
    return f"{mention['flags']} {' or '.join(values)}".rstrip()


def in_flags(message: str) -> str:
    """A message of the library with each option as a flag. What stands in quotes is the user's, and stays.

    >>> in_flags("Column 'max_len' is too long. Lower max_len, or go without by count='none' (--count none).")
    "Column 'max_len' is too long. Lower --max-len, or go without by --count none."
    """
    return _MENTION.sub(_reworded, message)
