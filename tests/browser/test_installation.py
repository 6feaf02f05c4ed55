"""The product as users get it: by the README's commands, from a wheel, and from a git URL."""

import json
import os
import re
import subprocess
import sys
import venv
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.processes import ROUTES, Server
from tests.support import missing, program

ROOT = Path(__file__).parents[2]
INHERITED = {
    k: v for k, v in os.environ.items() if not k.startswith(("IONSIGHT_", "VIRTUAL_ENV", "UV"))
}


def run(*command, cwd=ROOT, **environment):
    words = [str(word) for word in command]
    ran = subprocess.run(
        words, cwd=cwd, env=INHERITED | environment, capture_output=True, text=True
    )
    assert ran.returncode == 0, ran.stdout + ran.stderr
    return ran.stdout


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    if not (ROOT / ".git").exists():
        missing("a git checkout")
    folder = tmp_path_factory.mktemp("clone") / "ionsight"
    run(program("git"), "clone", "--quiet", ROOT, folder)
    return folder


def test_the_readmes_commands_need_only_python_and_pip(clone, tmp_path):
    start, test = re.findall(r"^pip install uv && [^#\n]+", (clone / "README.md").read_text(), re.M)
    venv.create(tmp_path / "python", with_pip=True)
    path = os.pathsep.join([str(tmp_path / "python" / "bin"), os.defpath])
    assert " passed" in run("sh", "-c", f"{test} tests/engine", cwd=clone, PATH=path)

    server = Server(tmp_path, environment={"PATH": path, "VIRTUAL_ENV": ""})
    options = f"--port {server.port} --data-dir {server.data_dir} --workers 1"
    server.command = ["sh", "-c", f"cd {clone} && {start} {options}"]
    with server:
        assert server.url in server.output()


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_works_with_no_compiler_and_no_redis(source, clone, tmp_path, page):
    uv, home = (
        os.environ.get("UV") or missing("uv: run the tests with `uv run pytest`"),
        tmp_path / "environment",
    )
    dependencies = ["sync", "--locked", "--no-dev", "--no-install-project", "--compile-bytecode"]
    run(uv, *dependencies, "--python", sys.executable, UV_PROJECT_ENVIRONMENT=str(home))
    (site,) = home.glob("lib/*/site-packages")
    before = set(site.iterdir())
    if source == "wheel":
        run(uv, "build", "--wheel", "--out-dir", tmp_path, clone)
    package = next(tmp_path.glob("*.whl")) if source == "wheel" else f"git+file://{clone}"
    run(uv, "pip", "install", "--no-deps", "--python", home, package)
    assert {path.name.split("-")[0] for path in set(site.iterdir()) - before} == {"ionsight"}

    # Nothing but the installed scripts is on the path, and nothing has been cached.
    bare = {"PATH": str(home / "bin"), "IONSIGHT_CACHE_DIR": str(tmp_path / "cache")}
    (score,) = json.loads(run("ionsight", "score", "staircase", "--json", cwd=tmp_path, **bare))
    assert score["s4"] ** 0.5 == pytest.approx(0.0066, rel=0.15)
    run("ionsight", "population", "lr1991", "--cells", 8, "-o", "cells.csv", cwd=tmp_path, **bare)
    assert len((tmp_path / "cells.csv").read_text().splitlines()) == 9

    server = Server(tmp_path, environment=bare)
    server.command[:3] = [str(home / "bin" / "ionsight")]
    with server:
        for route in ROUTES:
            page.goto(f"{server.url}/{route}")
            expect(page.locator("h1")).to_be_visible()
            assert "not found" not in page.title().lower()
            assert page.evaluate("getComputedStyle(document.body).getPropertyValue('--accent')")
            if route == "compare":
                expect(page.locator(".job-bar[data-state=done]")).to_be_visible()
            page.wait_for_load_state("networkidle")
        page.goto("about:blank")
