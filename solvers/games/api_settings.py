"""The API's address and the user's key, from the environment or a `.env` file."""

import os
import re
from pathlib import Path
from urllib.parse import urlsplit

from arcprio import ArcprioError
from solvers.base.decoding import MEGABYTE, read_user_text

PUBLIC_API_URL = "https://three.arcprize.org"
PLACEHOLDER_KEY = "your_arc_api_key_here"  # in the official .env.example, which people copy
DOTENV_ASSIGNMENT = re.compile(
    r"(?:export\s+|set\s+|\$env:)?(\w+)\s*[=:]\s*"
    r"""(?:["'\u201c\u2018](.*?)["'\u201d\u2019]|(.*?))(?:\s+#.*)?""",
    re.IGNORECASE,
)


def setting(name: str) -> str:
    """The variable `name`; else its last assignment in ./.env; else ""."""
    value, path = os.environ.get(name, "").strip(), Path(".env")
    if value or not path.is_file():  # some people call their virtual environment .env
        return value
    for number, line in enumerate(read_user_text(path, MEGABYTE).split("\n"), 1):
        assignment = DOTENV_ASSIGNMENT.fullmatch(line.strip())
        if assignment and assignment[1].upper() == name:
            quoted, bare = assignment[2], assignment[3]
            value = (quoted if bare is None else "" if bare.startswith("#") else bare).strip()
        elif not assignment and re.match(rf"[\s\"']*{name}\b", line, re.IGNORECASE):
            raise ArcprioError(f"{path}, line {number}: expected {name}=value")
    return value


def configured_api_key() -> str | None:
    key = setting("ARC_API_KEY")
    if not re.fullmatch(r"[!#-&(-~]*", key):
        raise ArcprioError("ARC_API_KEY holds a space, a quote or a character outside ASCII: copy it again")
    return None if key in ("", PLACEHOLDER_KEY) else key


def api_base_url(url: str | None) -> str:
    """`url`, ARC_BASE_URL or the public API, without a closing `/` or `/api`."""
    url = (url or setting("ARC_BASE_URL") or PUBLIC_API_URL).strip()
    try:
        parts = urlsplit(url)
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid or parts.query or parts.fragment:
        example = "http://127.0.0.1:8001"
        raise ArcprioError(f"{without_password(url)!r} is not a server's address, such as {example}")
    return url.rstrip("/").removesuffix("/api")


def without_password(url: str) -> str:
    return re.sub(r"(?<=//)[^/]*@", "", url)
