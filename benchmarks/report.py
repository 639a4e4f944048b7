"""What `--report` adds to a command, against its limits of time and size."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

COMMANDS = [
    "compare deep-sea-treasure-v0 --steps 5000",
    "compare ant-world --steps 50000",
    "compare house-robot --no-tune --steps 20000 --seeds 2 --eval-steps 10000",
    "train minecart-v0 --method collective --steps 2000 --eval-steps 500",
    "front fruit-tree-v0 --steps 5000",
    "tune ant-world --trials 16",
    "testbed --json",
]


def seconds(arguments):
    start = time.perf_counter()
    subprocess.run([sys.executable, "-m", "townhall", *arguments], check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def main():
    print("| work | without a report | a report adds | size | target |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        page = Path(folder) / "page.html"
        for command in COMMANDS:
            reporting = [*command.split(), "--report", page]
            seconds(reporting)  # fills the compile cache
            plain, reported = seconds(command.split()), seconds(reporting)
            size = page.stat().st_size / 1e6
            print(f"| `{command}` | {plain:.1f} s | {reported - plain:.1f} s | {size:.2f} MB | ≤ 5 s, ≤ 5 MB |")


if __name__ == "__main__":
    main()
