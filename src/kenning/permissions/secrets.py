"""Which files hold secrets."""

import os
import re
from pathlib import Path

# In the home folder.
CREDENTIAL_STORES = (
    *(".ssh", ".gnupg", ".aws", ".azure", ".kube", ".docker", ".oci", ".password-store", ".pki"),
    *(".netrc", ".git-credentials", ".pgpass", ".my.cnf", ".pypirc", ".npmrc", ".vault-token"),
    *(".config/gh", ".config/glab-cli", ".config/gcloud", ".config/op", ".config/rclone"),
    *(".config/git/credentials", ".config/sops", ".config/containers/auth.json", ".config/hub"),
    *(".cargo/credentials", ".cargo/credentials.toml", ".gem/credentials", ".terraform.d"),
    *(".m2/settings.xml", ".gradle/gradle.properties", ".cache/huggingface/token"),
    *(".cache/huggingface/stored_tokens", ".local/share/keyrings", "Library/Keychains"),
    *(".claude/.credentials.json", ".claude/settings.json", ".claude.json", ".codex/auth.json"),
    *(".gemini/oauth_creds.json", ".pi/agent/auth.json", ".local/share/opencode/auth.json"),
    *(".mozilla", ".config/google-chrome", ".config/chromium", "Library/Cookies"),
    *(".bash_history", ".zsh_history", ".local/share/fish/fish_history"),
)
_SECRET = re.compile(
    r"\.env([._-].*|rc)?|.*\.env|\.dev\.vars|id_(rsa|dsa|ecdsa|ed25519)([_-][\w-]*)?"
    r"|[._]netrc|\.git-credentials|\.pgpass|\.pypirc|\.htpasswd|\.vault-token|master\.key"
    r"|\.?credentials\.(json|toml|ya?ml)|.*\.(p12|pfx|p8|ppk|jks|keystore|kdbx)",
    re.IGNORECASE | re.DOTALL,
)
_TEMPLATE = re.compile(r"(^|[._-])(example|sample|template|dist|defaults|schema)s?($|\.)", re.I)
# Secret or not by what is in them: a .pem may be a certificate, and an .npmrc only settings.
_SUSPECT = re.compile(
    r".*\.(pem|key|asc)|.*[_-](key|rsa|ed25519)|\.npmrc|\.yarnrc\.yml|credentials"
    r"|.*(service.?account|adminsdk|key).*\.json",
    re.IGNORECASE | re.DOTALL,
)
_SECRET_CONTENT = re.compile(
    rb"PRIVATE KEY( BLOCK)?-----|aws_secret_access_key"
    rb"|(_auth|_authToken|_password|npmAuthToken) *[=:] *[\"']?\w"
)
_SNIFFED_BYTES = 65536


def may_be_secret(name: str) -> bool:
    return bool(_SECRET.fullmatch(name) or _SUSPECT.fullmatch(name))


def is_secret_file(path: Path) -> bool:
    """By name, or by name and content. It need not exist: git may hold a copy."""
    name = path.name
    if _SECRET.fullmatch(name):
        return not _TEMPLATE.search(name) and not os.path.isdir(path)
    if not _SUSPECT.fullmatch(name):
        return False
    if not os.path.isfile(path):
        return name.endswith((".pem", ".key")) and not os.path.exists(path)
    try:
        with path.open("rb") as file:
            return bool(_SECRET_CONTENT.search(file.read(_SNIFFED_BYTES)))
    except OSError:
        return True
