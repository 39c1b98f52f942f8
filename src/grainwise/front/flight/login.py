"""Tells who makes each call, from the credentials that REST takes."""

from __future__ import annotations

import binascii
import hmac
from base64 import b64decode
from collections.abc import Mapping, Sequence
from typing import Any

from pyarrow import flight

from grainwise.environment import bad_setting
from grainwise.problems import Error
from grainwise.service.server.host import Host
from grainwise.service.server.sessions import Identity

_MODEL_HEADERS = ("x-obsl-model", "database", "catalog")


class Call(flight.ServerMiddleware):  # type: ignore[misc]
    """What one call's headers say."""

    def __init__(self, secret: str | None, is_login: bool, database: str) -> None:
        self.secret = secret
        self.is_login = is_login
        self.database = database

    def sending_headers(self) -> dict[str, str]:
        """A client that logs in with a password expects a token to use from then on. The key is its own token."""
        return {"authorization": f"Bearer {self.secret}"} if self.is_login else {}


class Login(flight.ServerMiddlewareFactory):  # type: ignore[misc]
    def __init__(self, host: Host) -> None:
        self.host = host
        settings = host.settings
        has_own = host.auth.needs_secret
        self.token = "" if has_own else settings.flight_api_token
        """Stands in where the server has no keys or tokens of its own."""
        if settings.flight_auth_mode == "token" and not (has_own or self.token):
            raise bad_setting("flight_api_token", "is required when FLIGHT_AUTH_MODE is token")
        self.has_password = has_own or bool(self.token)

    def start_call(self, info: Any, headers: Mapping[str, Sequence[Any]]) -> Call:
        def header(name: str) -> str:
            return str(next(iter(headers.get(name.lower(), ())), ""))

        scheme, _, secret = header("authorization").partition(" ")
        is_login = scheme.lower() == "basic"
        if is_login:
            secret = _password(secret)
        secret = secret or header(self.host.settings.api_key_header)
        call = Call(secret, is_login and self.has_password, next(filter(None, map(header, _MODEL_HEADERS)), ""))
        if self.has_password:
            try:
                self.identify(call, None)
            except Error as error:
                raise flight.FlightUnauthenticatedError(str(error)) from None
        return call

    def identify(self, call: Call, subject: str | None) -> Identity:
        """`subject` is that of a verified certificate."""
        if not self.token:
            return self.host.auth.identify(call.secret, subject)
        if not hmac.compare_digest((call.secret or "").encode(errors="replace"), self.token.encode()):
            raise Error.of("AUTH_INVALID", "The token is not valid.")
        return Identity("flight", self.host.local.attributes, True)


class Handshake(flight.ServerAuthHandler):  # type: ignore[misc]
    """Clients that log in with a password need the handshake to exist. `Login` has checked its headers."""

    def authenticate(self, outgoing: Any, incoming: Any) -> None:
        pass

    def is_valid(self, token: bytes) -> bytes:
        return b""


def _password(basic: str) -> str:
    """The user's name proves nothing, and is not looked at. Some clients leave the padding out."""
    try:
        return b64decode(basic + "==").decode(errors="replace").partition(":")[2]
    except (binascii.Error, ValueError):
        return ""
