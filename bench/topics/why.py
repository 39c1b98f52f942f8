"""Why revenue changed on TPC-H, searching 15 dimensions, against a plain query by one of them."""

import statistics
import time
from pathlib import Path

import grainwise
from bench import setup
from grainwise.model.document import Document

TARGET = 5
MORE = {
    "Line": {"Line Status": "l_linestatus", "Instruction": "l_shipinstruct"},
    "Part": {"Container": "p_container"},
    "Order": {"Clerk": "o_clerk"},
}
NAMES = [
    *("Region Name", "Nation Name", "Segment", "Maker", "Brand", "Part Type", "Part Size", "Priority", "Status"),
    *("Ship Mode", "Return Flag", "Line Status", "Instruction", "Container", "Clerk"),
]


def run(args):
    data = Document.read(Path(__file__).parent.parent / "tpch.obml.yaml").data
    for owner, columns in MORE.items():
        for name, code in columns.items():
            data["dataObjects"][owner]["columns"][name] = {"code": code, "abstractType": "string"}
            data["dimensions"][name] = {"dataObject": owner, "column": name}
    model = grainwise.parse_model(data)

    def timed(work):
        """The median seconds by the clock, and of CPU."""
        work()
        times = []
        for _ in range(args.runs):
            clock, cpu = time.perf_counter(), time.process_time()
            work()
            times.append((time.perf_counter() - clock, time.process_time() - cpu))
        return [statistics.median(each) for each in zip(*times, strict=True)]

    with grainwise.connect(setup.WORK / f"scale-{args.scale}" / "tpch.duckdb") as db:
        queries = [{"select": {"dimensions": [name], "measures": ["Revenue"]}} for name in NAMES]
        times = [timed(lambda query=query: db.query(model, query)) for query in queries]
        plain, plain_cpu = (statistics.mean(each) for each in zip(*times, strict=True))
        why, why_cpu = timed(lambda: db.why(model, "Revenue", "1995-03", by=NAMES))
    print(f"Revenue by one dimension, mean of {len(NAMES)}: {plain * 1000:.0f} ms")
    print(f"why: {why * 1000:.0f} ms, or {why / plain:.1f} plain queries (target: at most {TARGET})")
    print(f"In CPU time: {why_cpu * 1000:.0f} ms, or {why_cpu / plain_cpu:.1f} plain queries")
    return why > TARGET * plain
