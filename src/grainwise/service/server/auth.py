"""Tells who is calling from an API key, a JSON Web Token or a client certificate."""

from __future__ import annotations

import hashlib
from pathlib import Path
from typing import Any

from pydantic import Field

from grainwise import limits
from grainwise.environment import bad_setting
from grainwise.model.document import Document
from grainwise.model.shape import Name, Shape, check
from grainwise.problems import Error, listed
from grainwise.service.server.sessions import Identity
from grainwise.service.settings import Settings

_NEW_KEY = 'Make one with: python -c "import secrets; print(secrets.token_urlsafe())"'


class KeyEntry(Shape):
    name: Name
    key: str
    attributes: dict[str, Any] = Field(default_factory=dict)


class KeysFile(Shape):
    keys: list[KeyEntry]


class Authenticator:
    def __init__(self, settings: Settings, local: Identity) -> None:
        self.local = local
        self.keys = _keys(settings)
        """Each API key and its holder."""
        self.tokens = Tokens(settings) if settings.mcp_auth == "jwt" else None
        self.certificates = bool(settings.api_tls_client_ca)
        # Looking up a hash takes no longer for a nearly right key than for a wrong one.
        self._by_hash = {_hashed(key): identity for key, identity in self.keys.items()}

    @property
    def needs_secret(self) -> bool:
        """Whether a caller must show a key or a token."""
        return bool(self.keys or self.tokens)

    @property
    def mode(self) -> str:
        if self.keys:
            return "api_key"
        if self.tokens:
            return "jwt"
        return "mtls" if self.certificates else "none"

    def identify(self, secret: str | None, subject: str | None = None) -> Identity:
        """`secret` is a key or a token, and `subject` that of a verified certificate. A token may need the network."""
        if not self.needs_secret:
            if self.certificates and not subject:
                raise Error.of("AUTH_REQUIRED", "This server needs a client certificate with a subject.")
            return Identity(f"certificate:{subject}", self.local.attributes, True) if subject else self.local
        if not secret:
            raise Error.of("AUTH_REQUIRED", f"This server needs {'an API key' if self.keys else 'a bearer token'}.")
        if identity := self._by_hash.get(_hashed(secret)):
            return identity
        if self.tokens and (not self.keys or secret.count(".") == 2):
            return self.tokens.identify(secret)
        raise Error.of("AUTH_INVALID", "The API key is not valid.")


class Tokens:
    def __init__(self, settings: Settings) -> None:
        import jwt

        self.settings = settings
        algorithm = settings.mcp_auth_algorithm
        for name in ("mcp_auth_issuer", "mcp_auth_audience"):
            if not getattr(settings, name):
                raise bad_setting(name, "is required when MCP_AUTH is jwt")
        if bool(settings.mcp_auth_jwks_uri) == bool(settings.mcp_auth_public_key):
            raise bad_setting("mcp_auth_jwks_uri", "or MCP_AUTH_PUBLIC_KEY must be set, but not both")
        algorithms = {name: found for name, found in jwt.algorithms.get_default_algorithms().items() if name != "none"}
        if algorithm not in algorithms:
            raise bad_setting("mcp_auth_algorithm", f"must be {listed(algorithms, 'or', 20)}")
        self.scopes = " ".join(settings.mcp_auth_required_scopes).split()
        self._published = None
        self._key = None
        try:
            if settings.mcp_auth_jwks_uri:
                self._published = jwt.PyJWKClient(settings.mcp_auth_jwks_uri, timeout=5)
            else:
                self._key = algorithms[algorithm].prepare_key(settings.mcp_auth_public_key.replace("\\n", "\n"))
        except (jwt.PyJWTError, ValueError) as error:
            if settings.mcp_auth_jwks_uri:
                raise bad_setting("mcp_auth_jwks_uri", "must be an https:// URL") from error
            raise bad_setting("mcp_auth_public_key", f"is not the PEM text of a key for {algorithm}") from error

    def identify(self, token: str) -> Identity:
        import jwt

        settings = self.settings
        try:
            key: Any = self._published.get_signing_key_from_jwt(token).key if self._published else self._key
            claims = jwt.decode(
                token,
                key,
                [settings.mcp_auth_algorithm],
                {"require": ["exp", "sub"]},
                audience=settings.mcp_auth_audience,
                issuer=settings.mcp_auth_issuer,
            )
        except jwt.PyJWKClientConnectionError as error:
            raise Error.of("AUTH_UNAVAILABLE", "The issuer's signing keys cannot be fetched just now.") from error
        except (jwt.PyJWTError, TypeError, ValueError) as error:
            raise Error.of("AUTH_TOKEN_INVALID", f"The token is not valid: {str(error)[:200]}.") from error
        granted = claims.get("scope") or claims.get("scp") or ()
        held = granted.split() if isinstance(granted, str) else granted
        if missing := [scope for scope in self.scopes if scope not in held]:
            raise Error.of("AUTH_SCOPE", f"The token lacks the scope {listed(missing)}.")
        return Identity(f"token:{claims['sub']}", claims, True)


def _keys(settings: Settings) -> dict[str, Identity]:
    given = bool(settings.api_keys or settings.grainwise_keys_file)
    if not (settings.auth_enabled or settings.auth_mode == "api_key" or (given and not settings.auth_mode)):
        return {}
    entries = [("api_keys", KeyEntry(name=_hashed(key)[:12], key=key)) for key in settings.api_keys]
    entries += [("grainwise_keys_file", entry) for entry in _listed_in(settings.grainwise_keys_file)]
    if not entries:
        raise bad_setting("api_keys", "is empty, though keys are required", _NEW_KEY)
    keys = {}
    for setting, entry in entries:
        if len(entry.key) < limits.KEY_CHARACTERS or len(set(entry.key)) < limits.KEY_DISTINCT_CHARACTERS:
            least = f"{limits.KEY_CHARACTERS} characters, {limits.KEY_DISTINCT_CHARACTERS} of them distinct"
            raise bad_setting(setting, f"holds a weak key: each needs at least {least}", _NEW_KEY)
        if entry.key in keys and setting != "api_keys":
            raise bad_setting(setting, f"gives {entry.name!r} a key that is already taken")
        keys[entry.key] = Identity(f"key:{entry.name}", entry.attributes, True)
    return keys


def _listed_in(file: str) -> list[KeyEntry]:
    try:
        found = check(KeysFile, Document.read(Path(file)).data if file else {"keys": []}, lambda _: "INVALID_SETTING")
        if isinstance(found, list):
            raise Error(*found)
    except Error as error:
        # An excerpt of this file could show a key.
        first = error.problems[0]
        reason = " ".join(filter(None, (first.position and f"at {first.position}:", first.message.rstrip("."))))
        raise bad_setting("grainwise_keys_file", f"cannot be used: {reason}") from None
    return found.keys


def _hashed(key: str) -> str:
    return hashlib.sha256(key.encode(errors="replace")).hexdigest()
