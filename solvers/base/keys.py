"""Where keys come from, and how they are kept out of everything that is written."""

import os
import re
from contextlib import suppress
from pathlib import Path

from arcprio import ArcprioError
from solvers.base.decoding import MEGABYTE, read_user_text

KEY_VARIABLES = ("ARC_API_KEY", "OPENAI_API_KEY", "KAGGLE_KEY", "KAGGLE_API_TOKEN")
OTHER_KEY_VARIABLE = re.compile(r"\w*(API_?KEY|_TOKEN|_SECRET)")  # which a user's own agent may read
SHORTEST_KEY = 12  # local servers take any word as a key, and such a word may well turn up elsewhere
ASSIGNMENT = re.compile(r"""(?:export\s+)?(\w+)\s*=\s*(?:"(.*?)"|'(.*?)'|([^#\s].*?)?)(?:\s*(?<=\s)#.*)?""")

# A value ends at a blank, a quote, or the next setting of a variant.
SECRET_VALUE = r"""(?:(?!:[\w.-]+=)[^\s"'])+"""
SECRET_NAME = r"(?:api_?key|secret|password|(?:access|auth|hf)_?token)"
SECRETS = (
    re.compile(r"(?<=://)()[^/@\s]+(?=@)"),
    re.compile(rf"(://[^\s?\"']+\?){SECRET_VALUE}"),
    re.compile(rf"({SECRET_NAME}=){SECRET_VALUE}", re.IGNORECASE),
    re.compile(rf"(\bBearer ){SECRET_VALUE}"),
)


def setting(name: str) -> str:
    """The variable `name`; else its last line `NAME=value` in ./.env; else ""."""
    value, path = os.environ.get(name, "").strip(), Path(".env")
    if value or not path.is_file():  # some people call their virtual environment .env
        return value
    for number, line in enumerate(map(str.strip, read_user_text(path, MEGABYTE).split("\n")), 1):
        assignment = ASSIGNMENT.fullmatch(line)
        if assignment and assignment[1].upper() == name:
            value = "".join(assignment.groups("")[1:]).strip()
        elif not assignment and not line.startswith("#") and re.search(rf"\b{name}\b", line, re.IGNORECASE):
            raise ArcprioError(f"{path}, line {number}: expected {name}=value")
    return value


def known_keys() -> list[str]:
    keys = [value.strip() for name, value in os.environ.items() if OTHER_KEY_VARIABLE.fullmatch(name)]
    for name in KEY_VARIABLES:
        with suppress(ArcprioError):  # whoever needs that key reports the line
            keys.append(setting(name))
    return [key for key in keys if len(key) >= SHORTEST_KEY]


def without_secrets(text: str) -> str:
    """Hides the user's keys, an address's password and query, and a setting such as `api_key=...`."""
    for key in known_keys():
        text = text.replace(key, "***")
    for secret in SECRETS:
        text = secret.sub(r"\1***", text)
    return text
