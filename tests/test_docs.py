"""Every page's `sh` and `python` blocks run, in order, and its links lead somewhere."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import click
import pytest

import ionsight
from ionsight.cli import main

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


def test_commands_shown_as_text_use_real_options():
    """Those that serve until stopped, or that name a user's own files, cannot be run here."""
    shown = [
        shlex.split(line, comments=True)
        for page in [*PAGES, ROOT / "README.md"]
        for _, code in blocks(page, "text")
        for line in re.findall(r"\bionsight ([a-z].*)$", code, re.MULTILINE)
    ]
    assert shown
    for name, *words in shown:
        command = main.get_command(click.Context(main), name)
        known = {option for parameter in command.params for option in parameter.opts}
        assert {word for word in words if re.fullmatch(r"--?[a-z-]+", word)} <= known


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
