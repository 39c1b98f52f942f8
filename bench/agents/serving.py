"""Loads the questions' databases into PostgreSQL, and answers and logs the calls of both sides."""

import asyncio
import json
import os
import signal
import sys
from contextlib import AsyncExitStack
from functools import partial
from pathlib import Path

from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client

from bench.agents import ask
from bench.agents.sides import Bare, Core
from bench.topics.search import DATA
from tests.support.questions import read_questions, reference_rows
from tests.support.servers import start_postgres


async def serve(folder):
    if (folder / "calls.jsonl").exists():
        raise SystemExit(f"{folder} holds the calls of another run. Name a new folder.")
    folder.mkdir(parents=True, exist_ok=True)
    questions = read_questions(DATA / "questions")
    sides = {"core": {}, "bare": {}}
    async with AsyncExitStack() as stack:
        postgres = stack.enter_context(start_postgres())
        for name in dict.fromkeys(question["db"] for question in questions):
            url = postgres.database((DATA / "questions" / f"{name}.sql").read_text())
            sides["bare"][name] = Bare(stack.enter_context(postgres.connect(url)))
            sides["core"][name] = await start_core(stack, url, folder)
        # Some of the data is dated from today, so the references must come from this very load.
        references = [reference_rows(sides["bare"][each["db"]].connection, each["sql"]) for each in questions]
        Path(folder, "references.json").write_text(json.dumps(references, default=str))
        server = await asyncio.start_server(partial(respond, folder, questions, sides), "127.0.0.1", limit=2**20)
        Path(folder, "port").write_text(str(server.sockets[0].getsockname()[1]))
        ended = asyncio.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, ended.set)
        print(f"Ready, as process {os.getpid()}.", flush=True)
        await ended.wait()


async def start_core(stack, url, folder):
    program = str(Path(sys.executable).with_name("grainwise"))
    env = {**os.environ, "GRAINWISE_CACHE_DIR": str(folder.resolve() / "cache")}
    command = StdioServerParameters(command=program, args=["mcp", url, "--tools", "core"], env=env, cwd=folder)
    streams = await stack.enter_async_context(stdio_client(command))
    session = await stack.enter_async_context(ClientSession(*streams))
    return Core(session, (await session.initialize()).instructions)


async def respond(folder, questions, sides, reader, writer):
    side, *words = json.loads(await reader.readline())
    try:
        text, entry = await answer(questions, sides[side], *words)
    except (LookupError, TypeError, ValueError) as error:
        text, entry = f"{error!r}\n{ask.__doc__}", None
    if entry:
        with open(folder / "calls.jsonl", "a") as log:
            print(json.dumps({"side": side, **entry, "reply": text}, default=str), file=log)
    writer.write(text.encode())
    await writer.drain()
    writer.close()


async def answer(questions, databases, what, tool=None, given="{}"):
    """The reply, and what to log of it."""
    if what == "questions":
        lines = [f"{n} [{q['db']}] {q['question']} {q['notes']}".strip() for n, q in enumerate(questions, 1)]
        return "\n".join(lines), None
    if what == "tools":
        return await next(iter(databases.values())).tools(), {"question": None}
    if not tool or not 1 <= int(what) <= len(questions):
        raise ValueError("Give the number of a question, and a tool.")
    arguments = json.loads(given) if given.startswith("{") else {"sql": given}
    text, rows = await databases[questions[int(what) - 1]["db"]].call(tool, arguments)
    return text, {"question": int(what), "tool": tool, "sent": f"{tool} {json.dumps(arguments)}", "rows": rows}
