"""Usage: steady_truth.py REPORT SIMULATOR_LOG_FOLDER

Prints the share of the steady steps in which the GPU computed, in percent: as the report has it,
and as the simulated GPU's own log has it over the same time.
"""

import csv
import json
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "simgpu"))
from truth import union_ns  # noqa: E402

(device,) = json.loads(Path(sys.argv[1]).read_text())["devices"]
steps = [step for step in device["steps"] if not step["warmup"]]
begin, end = steps[0]["begin_ns"], steps[-1]["end_ns"]
with Path(sys.argv[2], f"{device['pid']}.tsv").open(errors="replace") as log:
    computed = [
        (max(int(row["begin_ns"]), begin), min(int(row["end_ns"]), end))
        for row in csv.DictReader(log, delimiter="\t", quoting=csv.QUOTE_NONE)
        if row["kind"] in ("kernel", "graph_kernel", "memset", "d2d")
    ]
true_ns = union_ns([(first, last) for first, last in computed if first < last])
reported_ns = sum(step["compute_ns"] for step in steps)
shares = {"reported": reported_ns, "true": true_ns}
print(json.dumps({name: 100 * ns / (end - begin) for name, ns in shares.items()}))
