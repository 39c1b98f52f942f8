"""Times whichever grainwise is on the path, so that two commits can race: ``python one_side.py MODEL SOURCE``.

Reads one request a line, {"verb": "compile", "sql" or "query", "query": ...}, and prints a line of JSON for each.
"""

import json
import statistics
import sys
import time

import grainwise


def compiled(query):
    spent = []
    for _ in range(25):
        start = time.process_time()
        model.compile(query)
        spent.append(time.process_time() - start)
    return {"ms": statistics.median(spent) * 1000}


def emitted(query):
    return db.compile(model, query).sql


def answered(query):
    start = time.perf_counter()
    result = db.query(model, query)
    return {"ms": (time.perf_counter() - start) * 1000, "columns": result.columns, "rows": result.rows}


def plain(cell):
    return float(cell) if hasattr(cell, "as_integer_ratio") else str(cell)


model = grainwise.load_model(sys.argv[1])
with grainwise.connect(sys.argv[2]) as db:
    for line in sys.stdin:
        request = json.loads(line)
        reply = {"compile": compiled, "sql": emitted, "query": answered}[request["verb"]](request["query"])
        print(json.dumps(reply, default=plain), flush=True)
