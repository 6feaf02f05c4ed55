"""The manual's commands and code run, but for Docker's, and its links hold."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import click
import pytest

import ionsight
from backend.information.scores import ScoreRequest
from ionsight.cli import main
from tasks.bundle import bundle_of
from tasks.service import opened
from tests.processes import Redis, Server, Worker

ROOT = Path(__file__).parents[1]
PAGES = sorted((ROOT / "docs").glob("*.md"))
EXAMPLES = sorted((ROOT / "examples").glob("*.py"))


def blocks(page, *languages):
    found = re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)
    return [(language, code) for language, code in found if language in languages]


def run(command, folder):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    ran = subprocess.run(
        command, cwd=folder, env=os.environ | {"PATH": path}, capture_output=True, text=True
    )
    assert ran.returncode == 0, ran.stderr
    return ran.stdout


@pytest.mark.parametrize(
    "page", [p for p in PAGES if blocks(p, "sh", "python")], ids=lambda p: p.name
)
def test_code_blocks_run(page, tmp_path):
    """One Python session runs the page, so later blocks see the names and files of earlier ones."""
    shell = "__import__('subprocess').run(['bash', '-euc', {!r}], check=True)"
    steps = [
        shell.format(code) if language == "sh" else code
        for language, code in blocks(page, "sh", "python")
    ]
    run([sys.executable, "-c", "\n".join(steps)], tmp_path)


@pytest.mark.parametrize("script", EXAMPLES, ids=lambda path: path.name)
def test_examples_run(script, tmp_path):
    assert run([sys.executable, script], tmp_path)


def shown_as_text(pattern):
    texts = [code for page in PAGES for _, code in blocks(page, "text")]
    found = [match for text in texts for match in re.findall(pattern, text, re.MULTILINE)]
    assert found
    return found


def test_transcripts_show_what_the_commands_print(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with opened(tmp_path / "data", workers=1) as jobs:
        jobs.start()
        job = jobs.wait(jobs.submit("score", ScoreRequest((ionsight.load_protocol("pr1"),))))
        Path("run.zip").write_bytes(bundle_of(jobs, job.id).packed())
    for command, printed in shown_as_text(r"^\$ ionsight (.*)\n([^$]*)"):
        assert " ".join(printed.split()) in " ".join(cli(*shlex.split(command)).output.split())


def test_the_servers_commands_run(cli, tmp_path, monkeypatch):
    """Each as written, with its placeholders filled in, and on a free loopback port."""
    monkeypatch.chdir(tmp_path)
    with Redis(tmp_path) as redis:
        places = {"URL": redis.url, "0.0.0.0": "127.0.0.1"}
        for line in shown_as_text(r"^ionsight (.*)"):
            name, *words = (places.get(word, word) for word in shlex.split(line, comments=True))
            if name in ("backup", "restore"):
                assert cli(name, *words).exit_code == 0
                continue
            process = Server(tmp_path) if name == "serve" else Worker(tmp_path, redis.url)
            port = ["--port", str(process.port)] if name == "serve" else []
            process.command = [sys.executable, "-m", "ionsight", name, *words, *port]
            process.environment["IONSIGHT_DATA_DIR"] = "DATA"
            with process:
                assert "turned away" not in process.output()


@pytest.mark.skipif(sys.platform != "linux", reason="the benchmarks pin cores as Linux does")
def test_the_benchmark_command_runs_a_suite():
    (suite,) = shown_as_text(r"^uv run python -m benchmarks (\w+)")
    assert f"### {suite}" in run([sys.executable, "-m", "benchmarks", suite], ROOT)


@pytest.mark.parametrize("page", [ROOT / "README.md", *PAGES], ids=lambda path: path.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_each_public_name_loads_and_is_in_the_reference():
    reference = (ROOT / "docs" / "reference.md").read_text()
    for name in ionsight.__all__:
        assert getattr(ionsight, name).__doc__, name
        assert re.search(rf"`{name}\b", reference), name
    for name in main.list_commands(click.Context(main)):
        assert f"`ionsight {name}" in reference
