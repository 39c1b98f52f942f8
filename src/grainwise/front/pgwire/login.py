"""The start of a connection: TLS, the start-up message and the password."""

from __future__ import annotations

import hashlib
import hmac
import re
import secrets
import ssl
import unicodedata
from base64 import b64decode, b64encode
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

from grainwise import limits
from grainwise.front.pgwire.wire import Body, Fatal, Wire, int32, text, violation
from grainwise.front.tls import subject_of
from grainwise.problems import Error
from grainwise.service.server.auth import Authenticator
from grainwise.service.server.sessions import Identity

CANCEL = 80877102
_TLS = 80877103
_GSS = 80877104
_ROUNDS = 4096
_FIRST = re.compile(rb"([ny],,)(n=[^,]*,r=([!-+\--~]+).*)", re.DOTALL)
_FINAL = re.compile(rb"(c=([^,]*),r=([^,]*).*),p=([A-Za-z0-9+/]{43}=)", re.DOTALL)


def opening(wire: Wire, tls: ssl.SSLContext | None) -> tuple[int, Body]:
    """The version or request code of the first message that is not about encryption, and the rest of it."""
    asked: set[int] = set()
    while (code := (body := wire.body(limits.PGWIRE_LOGIN_BYTES)).int32()) in {_TLS, _GSS} - asked:
        asked.add(code)
        if wire.received:
            # It would be read as though it had come through TLS.
            raise violation("Nothing may be sent before the answer about encryption.")
        wire.write(b"S" if tls and code == _TLS else b"N")
        wire.flush()
        if tls and code == _TLS:
            wire.socket.settimeout(wire.patience)
            wire.socket = secured = tls.wrap_socket(wire.socket, server_side=True, do_handshake_on_connect=False)
            secured.do_handshake()
    return code, body


def startup_options(wire: Wire, version: int, body: Body) -> dict[str, str]:
    if version >> 16 != 3:
        raise Fatal.of("UNSUPPORTED_PROTOCOL", "This server speaks version 3.0 of the PostgreSQL protocol.")
    options = {name: body.text() for name in iter(body.text, "")}
    extensions = [name for name in options if name.startswith("_pq_.")]
    if version & 0xFFFF or extensions:
        wire.send(b"v", int32(3 << 16), int32(len(extensions)), *map(text, extensions))
    return options


class Login:
    """The password is an API key or a token, as for REST. The user's name proves nothing, and is not looked at."""

    def __init__(self, auth: Authenticator, in_clear: bool) -> None:
        self.auth = auth
        self.salt = secrets.token_bytes(16)
        self.in_clear = auth.needs_secret and (in_clear or not auth.keys)

    def check(self, wire: Wire) -> Callable[[], Identity]:
        """Returns how to identify the caller before each statement: a token can expire while they are connected."""
        secret = None
        if self.in_clear:
            secret = _ask(wire, 3).text()
        elif self.auth.keys:
            secret = self.scram(wire)
        certificate: Any = wire.socket.getpeercert() if isinstance(wire.socket, ssl.SSLSocket) else None
        identify = partial(self.auth.identify, secret, subject_of(certificate))
        identify()
        wire.send(b"R", int32(0))
        return identify

    @cached_property
    def salted(self) -> dict[str, bytes]:
        passwords = {key: unicodedata.normalize("NFKC", key).encode() for key in self.auth.keys}
        return {key: hashlib.pbkdf2_hmac("sha256", each, self.salt, _ROUNDS) for key, each in passwords.items()}

    def scram(self, wire: Wire) -> str:
        """RFC 7677, with one salt for all keys, so that the proof itself tells which key the client holds."""
        body = _ask(wire, 10, b"SCRAM-SHA-256\0\0")
        if body.text() != "SCRAM-SHA-256" or not (first := _FIRST.fullmatch(body.value() or b"")):
            raise violation("This is not the first message of SCRAM-SHA-256.")
        nonce = first[3] + b64encode(secrets.token_bytes(18))
        challenge = b"r=%b,s=%b,i=%d" % (nonce, b64encode(self.salt), _ROUNDS)
        final = _FINAL.fullmatch(_ask(wire, 11, challenge).rest())
        if not final or (final[2], final[3]) != (b64encode(first[1]), nonce):
            raise violation("This is not the last message of SCRAM-SHA-256.")
        said = b",".join((first[2], challenge, final[1]))
        proof = b64decode(final[4])
        for key, salted in self.salted.items():
            client = hmac.digest(salted, b"Client Key", "sha256")
            signature = hmac.digest(hashlib.sha256(client).digest(), said, "sha256")
            if hmac.compare_digest(bytes(a ^ b for a, b in zip(client, signature, strict=True)), proof):
                ours = hmac.digest(hmac.digest(salted, b"Server Key", "sha256"), said, "sha256")
                wire.send(b"R", int32(12), b"v=", b64encode(ours))
                return key
        raise Error.of("AUTH_INVALID", "The password is not a valid API key.")


def _ask(wire: Wire, code: int, data: bytes = b"") -> Body:
    wire.send(b"R", int32(code), data)
    wire.flush()
    return wire.message(b"p", limits.PGWIRE_LOGIN_BYTES)[1]
