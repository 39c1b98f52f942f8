"""Turns TLS settings into contexts. A faulty one is reported by its name, before anything listens or connects."""

from __future__ import annotations

import ssl
from typing import Any, NamedTuple, NoReturn

from grainwise.problems import Error
from grainwise.service.settings import Settings


class Pem(NamedTuple):
    """A file of certificates or a key, and the setting or option that names it. An empty path is unset."""

    setting: str
    path: str

    def fault(self, reason: str) -> Error:
        return Error.of("INVALID_SETTING", f"{self.setting} ({self.path}) {reason}.")


def pems_in(settings: Settings, *names: str) -> list[Pem]:
    return [Pem(name, getattr(settings, name.lower())) for name in names]


def server_pems(settings: Settings, prefix: str) -> list[Pem]:
    """One listener's certificate, key and CA of clients."""
    return pems_in(settings, f"{prefix}_TLS_CERT", f"{prefix}_TLS_KEY", f"{prefix}_TLS_CLIENT_CA")


def server_context(certificate: Pem, key: Pem, client_ca: Pem) -> ssl.SSLContext | None:
    for given, needed in ((certificate, key), (key, certificate), (client_ca, certificate)):
        if given.path and not needed.path:
            raise given.fault(f"is set without {needed.setting}")
    if not certificate.path:
        return None
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    _present(context, certificate, key)
    if client_ca.path:
        _trust(context, client_ca)
        context.verify_mode = ssl.CERT_REQUIRED
    return context


def subject_of(certificate: Any) -> str:
    """Whose a verified certificate is; empty for none."""
    names = [pair for part in (certificate or {}).get("subject", ()) for pair in part]
    return ",".join(f"{kind}={name}" for kind, name in (*names, *(certificate or {}).get("subjectAltName", ())))


def client_context(url: str, ca: Pem, certificate: Pem, key: Pem) -> ssl.SSLContext | None:
    """The server is always verified. A CA replaces the system's trust store, and SSL_CERT_FILE with it."""
    if not url.lower().startswith("https://"):
        if given := next((pem for pem in (ca, certificate, key) if pem.path), None):
            raise given.fault("is set, but the server's URL is not https://")
        return None
    if key.path and not certificate.path:
        raise key.fault(f"is set without {certificate.setting}")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if ca.path:
        _trust(context, ca)
    else:
        context.load_default_certs()
    if certificate.path:
        _present(context, certificate, key)
    return context


def _trust(context: ssl.SSLContext, pem: Pem) -> None:
    try:
        context.load_verify_locations(pem.path)
    except ssl.SSLError as error:
        raise pem.fault("holds no certificate in PEM form") from error
    except OSError as error:
        raise pem.fault(f"cannot be read: {error.strerror}") from error


def _present(context: ssl.SSLContext, certificate: Pem, key: Pem) -> None:
    holder = key if key.path else certificate

    def refuse() -> NoReturn:
        # Asking for the password would read standard input, which may be the protocol's pipe.
        raise holder.fault("holds an encrypted key, which cannot be used")

    _trust(ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), certificate)
    try:
        context.load_cert_chain(certificate.path, key.path or None, refuse)
    except ssl.SSLError as error:
        reason = "holds no private key for the certificate" + (f"; set {key.setting}" if not key.path else "")
        raise holder.fault(reason) from error
    except OSError as error:
        raise holder.fault(f"cannot be read: {error.strerror}") from error
