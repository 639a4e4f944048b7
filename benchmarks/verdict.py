"""Run the thesis's laboratory, and write docs/verdict.md from what comes out. It takes about 15 CPU-minutes."""

import argparse
import json
from pathlib import Path

from laboratory.measuring import measure
from laboratory.writing import page

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--reuse", action="store_true", help="write the page from the last run's data")
    root = Path(__file__).parent.parent
    kept = root / "build" / "verdict.json"
    if not parser.parse_args().reuse:
        data = measure(["ant-world", "house-robot"])
        kept.parent.mkdir(exist_ok=True)
        kept.write_text(json.dumps(data))
    (root / "docs" / "verdict.md").write_text(page(json.loads(kept.read_text())), encoding="utf-8")
