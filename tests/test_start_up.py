import subprocess
import sys


def test_help_and_import_load_none_of_the_science():
    command = [sys.executable, "-X", "importtime", "-m", "ionsight", "--help"]
    ran = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "simulate" in ran.stdout
    imported = {line.rpartition("|")[2].strip() for line in ran.stderr.splitlines()}
    assert "click" in imported
    assert not imported & {"numpy", "dash", "llvmlite", "msgspec"}


def test_the_server_starts_without_what_only_a_computation_needs():
    script = "import sys, ionsight.server.factory as f; f.create_app(); print(*sys.modules)"
    imported = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert "pages.home" in imported
    slow = {"dash_mantine_components", "llvmlite", "myokit", "pandas", "scipy", "celery", "cma"}
    assert not imported & {*slow, "numpy.random", "numpy.polynomial"}
