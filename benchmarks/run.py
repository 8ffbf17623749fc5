"""Run benchmarks in turn, each in a process of its own. Exits 1 if any target is missed."""

import argparse
import os
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent
USUAL = ("node", "replay", "tracks", "scaling", "peers", "search", "harness")
ENDURANCE = ("week", "closures", "live")

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "names", nargs="*", help=f"by default {USUAL}; also commands, graphs, graph_accuracy, and {ENDURANCE}"
    )
    parser.add_argument("--peers", default=sys.executable, help="a Python that has Stone Soup and norfair")
    args, failed = parser.parse_args(), False
    paths = os.pathsep.join(filter(None, [str(HERE.parent / "src"), os.environ.get("PYTHONPATH")]))
    for name in args.names or USUAL:
        print(f"\n{name:58}{'ours':>10}{'against':>10}{'ratio':>12}", flush=True)
        script = [HERE / "endurance.py", name] if name in ENDURANCE else [HERE / f"{name}.py"]
        python = args.peers if name == "peers" else sys.executable
        failed |= subprocess.run([python, *script], env=os.environ | {"PYTHONPATH": paths}).returncode != 0
    sys.exit(failed)
