"""The command that an answering model runs. It imports little, so that a call is cheap.

ask.py FOLDER SIDE questions
ask.py FOLDER SIDE tools
ask.py FOLDER SIDE NUMBER TOOL [ARGUMENTS]

ARGUMENTS is a JSON object, or else the text of the argument `sql`. With `-` it is read from standard input.
"""

import json
import socket
import sys
from pathlib import Path

if __name__ == "__main__":
    if len(sys.argv) < 4:
        raise SystemExit(__doc__)
    folder, *words = sys.argv[1:]
    if words[-1] == "-":
        words[-1] = sys.stdin.read().strip()
    with socket.create_connection(("127.0.0.1", int(Path(folder, "port").read_text()))) as server:
        server.sendall(json.dumps(words).encode() + b"\n")
        print(server.makefile(encoding="utf-8").read())
