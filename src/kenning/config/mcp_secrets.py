"""Takes the secrets out of an MCP server's settings."""

import re
from typing import Any

from kenning.config.secrets import is_secret_name, with_secrets_replaced


def variable_name(words: str) -> str:
    """Letters outside ASCII are spelt as codes, so that two such names stay apart."""
    return re.sub(r"[^A-Z0-9]", "_", words.encode("ascii", "backslashreplace").decode().upper())


def without_secrets(name: str, server: dict[str, Any]) -> tuple[dict[str, Any], dict[str, str]]:
    """The server with `${VARIABLE}` for each secret, and the values of those variables."""
    variables: dict[str, str] = {}

    def moved(value: str, label: str) -> str:
        # With the server's name, so that its OPENAI_API_KEY does not become Kenning's own.
        base = variable = variable_name(f"MCP_{name}_{label}")
        while variables.setdefault(variable, value) != value:
            variable = f"{base}_{len(variables) + 1}" if variable == base else f"{variable}_"
        return f"${{{variable}}}"

    def cleaned(value: Any, label: str = "") -> Any:
        text = str(value)
        if isinstance(value, bool) or not text.strip():
            return value
        if is_secret_name(label) and "${" not in text:
            return moved(text, label.lstrip("-"))
        partly = with_secrets_replaced(text, lambda secret: moved(secret, "SECRET"))
        return value if partly == text else partly

    result = dict(server)
    for key in filter(server.get, ("env", "headers", "oauth")):
        result[key] = {
            label: cleaned(value, label) if key != "oauth" or is_secret_name(label) else value
            for label, value in server[key].items()
        }
    if words := server.get("args"):
        flags = ["", *(str(word) if re.fullmatch(r"-[\w-]+", str(word)) else "" for word in words)]
        result["args"] = [
            cleaned(word, "" if str(word).startswith("-") else flag)
            for word, flag in zip(words, flags, strict=False)
        ]
    result |= {key: cleaned(server[key]) for key in ("command", "url") if key in server}
    return result, variables
