import subprocess
import sys


def test_help_and_import_load_none_of_the_science():
    command = [sys.executable, "-X", "importtime", "-m", "ionsight", "--help"]
    ran = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "simulate" in ran.stdout
    imported = {line.rpartition("|")[2].strip() for line in ran.stderr.splitlines()}
    assert "click" in imported
    assert not imported & {"numpy", "dash", "llvmlite", "msgspec"}
