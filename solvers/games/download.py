"""Saves a server's games for local play, laid out as the official toolkit saves them."""

import ast
import json
import re
import warnings
from datetime import datetime, timezone
from pathlib import Path

from arcprio import ArcprioError
from solvers.base.files import write_atomically
from solvers.games.api_client import ApiClient, ApiRefusal

# The server chooses ids and class names, and they become paths.
DOWNLOADABLE_GAME_ID = re.compile(r"(\w{1,64})(?:-(\w[\w-]{0,63}))?", re.ASCII)


def download_game(client: ApiClient, game_id: str, games_folder: Path) -> None:
    """The metadata is written last, so that a download cut short is not taken for a game."""
    parts = DOWNLOADABLE_GAME_ID.fullmatch(game_id)
    if not parts:
        raise ArcprioError("its id is not safe as the name of a folder")
    metadata = client.game_metadata(game_id)
    class_name = metadata.get("class_name") or parts[1][0].upper() + parts[1][1:]
    if not re.fullmatch(r"\w{1,64}", str(class_name), re.ASCII):
        raise ArcprioError("its class name is not safe as the name of a file")
    try:
        source = client.call(f"games/{game_id}/source", bytes)
    except ApiRefusal as refusal:
        if refusal.status != 404:
            raise
        raise ArcprioError(f"{client.name} does not give out its source (HTTP 404)") from refusal
    if not defines_a_class(source):
        raise ArcprioError(f"what {client.name} sent as its source is not a Python class")
    folder = games_folder / parts[1] / (parts[2] or "")
    metadata.pop("local_dir", None)
    metadata |= {"game_id": game_id, "class_name": str(class_name)}
    metadata["date_downloaded"] = datetime.now(timezone.utc).isoformat()
    write_atomically(folder / f"{str(class_name).lower()}.py", source)
    write_atomically(folder / "metadata.json", json.dumps(metadata, indent=2) + "\n")


def defines_a_class(source: bytes) -> bool:
    """Tells a game from an error page, without running it."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return any(isinstance(node, ast.ClassDef) for node in ast.walk(ast.parse(source)))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
