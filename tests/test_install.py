"""The package as users get it: built, installed outside the checkout, and started on a cold cache."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parents[1]
MAIN_JOB = "compare deep-sea-treasure-v0 --steps 5000 --seeds 2 --json --report report.html".split()  # noqa: SIM905


def installed(source, folder):
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    subprocess.run([folder / "bin/python", "-m", "pip", "install", "--quiet", source], check=True)
    return folder / "bin/townhall"


def assert_main_job_done(process):
    results = json.loads(process.communicate()[0])["results"]
    assert results["compromise"]["worst"] == pytest.approx(0.53, abs=0.05)
    return results


@pytest.fixture(scope="module")
def from_wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run([sys.executable, "-m", "build", "--wheel", "--outdir", folder, ROOT], check=True)
    return installed(next(folder.glob("*.whl")), folder / "venv")


def test_two_commands_at_once_on_a_cold_cache_and_a_third_after(from_wheel, tmp_path):
    def start():
        variables = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        return subprocess.Popen([from_wheel, *MAIN_JOB], stdout=subprocess.PIPE, cwd=tmp_path, env=variables)

    first, second = map(assert_main_job_done, [start(), start()])
    cached = {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*.nbc")}
    assert first == second == assert_main_job_done(start())
    assert cached == {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*.nbc")} != {}


@pytest.mark.parametrize("home", ["writable", "read-only"])
def test_a_read_only_install(from_wheel, tmp_path, home):
    """Root writes anywhere, so a file stands where each folder for the cache would go."""
    for package in next(from_wheel.parents[1].glob("lib/*/site-packages/townhall")).rglob("__init__.py"):
        subprocess.run(["rm", "-rf", package.with_name("__pycache__")], check=True)
        package.with_name("__pycache__").touch()
    cache = tmp_path / "cache"
    cache.mkdir() if home == "writable" else cache.touch()
    variables = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    variables["XDG_CACHE_HOME"] = str(cache)
    assert_main_job_done(subprocess.Popen([from_wheel, *MAIN_JOB], stdout=subprocess.PIPE, cwd=tmp_path, env=variables))


def test_from_a_git_url(tmp_path):
    command = installed(f"git+{ROOT.as_uri()}", tmp_path / "venv")
    assert_main_job_done(subprocess.Popen([command, *MAIN_JOB], stdout=subprocess.PIPE, cwd=tmp_path))
