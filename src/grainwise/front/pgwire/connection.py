"""The messages of a client that has logged in: the simple and the extended query protocol."""

from __future__ import annotations

import struct
from collections.abc import Callable, Sequence

from grainwise import limits
from grainwise.front.logs import log, unforeseen
from grainwise.front.pgwire.errors import report
from grainwise.front.pgwire.formats import TEXT, data_rows, parameter
from grainwise.front.pgwire.outcomes import Fields, Portal, Prepared
from grainwise.front.pgwire.session import ClientSession
from grainwise.front.pgwire.wire import Body, Fatal, Wire, int16, int32, text, violation
from grainwise.languages.obsql.syntax import split
from grainwise.problems import Error


class Connection:
    def __init__(self, wire: Wire, session: ClientSession) -> None:
        self.wire = wire
        self.session = session
        self.sql = ""
        """The text that an error's position is counted in."""
        self.reported: dict[str, str] = {}

    def run(self) -> None:
        handlers: dict[bytes, Callable[[Body], None]] = {
            b"Q": self.query,
            b"P": self.parse,
            b"B": self.bind,
            b"D": self.describe,
            b"E": self.execute,
            b"C": self.close,
            b"H": lambda _: self.wire.flush(),
        }
        is_skipping = False
        self.ready()
        while True:
            kind, body = self.wire.message(b"QPBDECHSX", limits.PGWIRE_MESSAGE_BYTES)
            if kind == b"X":
                return
            if kind != b"S" and not is_skipping:
                try:
                    handlers[kind](body)
                except (Fatal, OSError):
                    raise
                except Exception as error:
                    self.fail(error)
                    # The messages already on their way were written for a statement that has failed.
                    is_skipping = kind != b"Q"
            if kind == b"S" or (kind == b"Q" and not is_skipping):
                is_skipping = False
                self.ready()

    def fail(self, error: Exception) -> None:
        if not isinstance(error, Error):
            log.exception("A PostgreSQL client's statement failed")
            error = unforeseen()
        self.session.fail()
        self.wire.send(b"E", report("ERROR", error.problems, self.sql))
        self.wire.flush()

    def ready(self) -> None:
        self.session.rest()
        for name, value in self.session.settings.reported().items():
            if self.reported.get(name) != value:
                self.reported[name] = value
                self.wire.send(b"S", text(name), text(value))
        self.wire.send(b"Z", self.session.status.encode())
        self.wire.flush()

    def query(self, body: Body) -> None:
        self.sql = body.text()
        for sql in split(self.sql) or [""]:
            portal = Portal(Prepared(sql))
            if fields := self.session.outcome(portal).fields:
                self.send_fields(fields)
            self.send_rows(portal, 0)

    def parse(self, body: Body) -> None:
        name = body.text()
        self.sql = body.text()
        types = [body.int32() for _ in range(body.count())]
        first, *others = split(self.sql) or [""]
        if others:
            raise Error.of("SYNTAX_ERROR", "A prepared statement holds one command.")
        self.session.prepare(name, Prepared(first, types))
        self.wire.send(b"1")

    def bind(self, body: Body) -> None:
        name = body.text()
        prepared = self.session.statement(body.text())
        formats = _formats(body)
        values = [body.value() for _ in range(body.count())]
        if len(values) != len(prepared.types):
            message = f"The statement takes {len(prepared.types)} parameters, and {len(values)} are given."
            raise Error.of("PARAMETER_COUNT_MISMATCH", message)
        parameters = list(map(parameter, prepared.types, _each(formats, len(values)), values))
        self.session.open(name, Portal(prepared, parameters, _formats(body)))
        self.wire.send(b"2")

    def describe(self, body: Body) -> None:
        formats: Sequence[bool] = ()
        if _is_statement(body):
            prepared = self.session.statement(body.text())
            self.sql = prepared.sql
            fields = self.session.describe(prepared)
            self.wire.send(b"t", int16(len(prepared.types)), *(int32(oid or TEXT.oid) for oid in prepared.types))
        else:
            portal = self.session.portal(body.text())
            self.sql = portal.prepared.sql
            formats = portal.binary
            fields = self.session.outcome(portal).fields if portal.has_rows else ()
        if fields:
            self.send_fields(fields, formats)
        else:
            self.wire.send(b"n")

    def execute(self, body: Body) -> None:
        portal = self.session.portal(body.text())
        self.sql = portal.prepared.sql
        self.send_rows(portal, max(0, body.int32()))

    def close(self, body: Body) -> None:
        (self.session.statements if _is_statement(body) else self.session.portals).pop(body.text(), None)
        self.wire.send(b"3")

    def send_fields(self, fields: Fields, formats: Sequence[bool] = ()) -> None:
        described = (
            text(name) + struct.pack("!ihihih", 0, 0, kind.oid, kind.size, -1, is_binary)
            for (name, kind), is_binary in zip(fields, _each(formats, len(fields)), strict=True)
        )
        self.wire.send(b"T", int16(len(fields)), *described)

    def send_rows(self, portal: Portal, most: int) -> None:
        outcome = self.session.outcome(portal)
        count = 0
        while outcome.warnings:
            self.wire.send(b"N", report("WARNING", [outcome.warnings.pop(0)]))
        types = [kind for _, kind in outcome.fields]
        binary = _each(portal.binary, len(outcome.fields))
        for batch in outcome.take(most):
            self.session.check_cancel()
            self.wire.write(data_rows(types, binary, batch))
            count += len(batch)
        if most and count == most:
            self.wire.send(b"s")
        elif outcome.tag:
            self.wire.send(b"C", text(outcome.tag.format(count)))
        else:
            self.wire.send(b"I")


def _is_statement(body: Body) -> bool:
    kind = body.take(1)
    if kind not in b"SP":
        raise violation("A message must name a statement or a portal.")
    return kind == b"S"


def _formats(body: Body) -> list[bool]:
    codes = [body.count() for _ in range(body.count())]
    if not set(codes) <= {0, 1}:
        raise Error.of("PROTOCOL_VIOLATION", "A format is 0 for text or 1 for binary.")
    return [code == 1 for code in codes]


def _each(formats: Sequence[bool], count: int) -> Sequence[bool]:
    """No format means text for all, and one is for all."""
    if len(formats) > 1 and len(formats) != count:
        raise Error.of("PROTOCOL_VIOLATION", f"There are {len(formats)} formats for {count} values.")
    return formats if len(formats) > 1 else [any(formats)] * count
