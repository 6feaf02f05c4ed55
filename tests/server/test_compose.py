"""The compose files, and each service's own command run as a plain process. No image is built."""

import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
import yaml

from tasks.service import opened
from tests.jobs.toys import ENVIRONMENT, KIND, Toy, downloaded_result, is_right
from tests.processes import Process, free_port, logged_in, wait_until
from tests.support import program

ROOT = Path(__file__).parents[2]
TEXT = (ROOT / "docker-compose.yml").read_text()
PASSWORDS = {"IONSIGHT_PASSWORD": "for-the-web", "REDIS_PASSWORD": "for-redis"}


def test_no_service_is_root_open_or_unchecked():
    services = yaml.safe_load(TEXT)["services"]
    assert [name for name, service in services.items() if "ports" in service] == ["web"]
    assert all(service["healthcheck"]["test"] for service in services.values())
    assert services["redis"]["user"] == "redis"
    assert "\nUSER ionsight\n" in (ROOT / "Dockerfile").read_text()
    assert not {"volumes", "container_name", "hostname"} & services["worker"].keys()
    assert set(re.findall(r"\$\{\w*PASSWORD(..)", TEXT)) == {":?"}


def test_docker_compose_accepts_the_files_only_with_passwords():
    if not (compose := shutil.which("docker-compose")):
        pytest.skip("needs docker-compose, as from conda-forge")

    def config(*files, **variables):
        command = [compose, "--env-file", os.devnull, *(f"--file={ROOT / name}" for name in files)]
        return subprocess.run(
            [*command, "config", "--format", "json"], env=variables, capture_output=True, text=True
        )

    both = "docker-compose.yml", "docker-compose.lab.yml"
    assert config(both[0], **PASSWORDS).returncode == 0
    assert "REDIS_PASSWORD" in config(both[0], IONSIGHT_PASSWORD="x").stderr
    assert "IONSIGHT_PASSWORD" in config(both[0], REDIS_PASSWORD="x").stderr
    assert "LAB_ADDRESS" in config(*both, **PASSWORDS).stderr
    lab = json.loads(config(*both, **PASSWORDS, LAB_ADDRESS="127.0.0.1").stdout)
    assert [port["host_ip"] for port in lab["services"]["redis"]["ports"]] == ["127.0.0.1"]


def test_the_services_commands_run_a_job_and_pass_their_health_checks(tmp_path):
    program("redis-server")
    web_port, redis_port, data = free_port(), free_port(), tmp_path / "data"
    # What Docker would supply: the variables, the network and the volume.
    text = re.sub(r"\$\{(\w+):[-?]([^}]*)}", lambda m: PASSWORDS.get(m[1], m[2]), TEXT)
    here = {"8050": web_port, "6379": redis_port, "0.0.0.0": "127.0.0.1", "@redis": "@127.0.0.1"}
    text = re.sub("|".join(map(re.escape, here)), lambda found: str(here[found[0]]), text)
    services = yaml.safe_load(text.replace("DIR: /data", f"DIR: {data}"))["services"]
    services["redis"]["command"] += ["--port", redis_port, "--bind", "127.0.0.1", "--dir", tmp_path]
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}

    def environment(name):
        return path | ENVIRONMENT | services[name]["environment"]

    def healthy(name):
        form, *check = services[name]["healthcheck"]["test"]
        check = ["sh", "-c", *check] if form == "CMD-SHELL" else check
        return subprocess.run(check, env=environment(name), capture_output=True).returncode == 0

    with opened(data) as jobs:
        job = jobs.submit(KIND, Toy())
    with ExitStack() as stack:
        for name in ("redis", "web", "worker"):
            assert not healthy(name)
            log = tmp_path / f"{name}.log"
            stack.enter_context(Process(services[name]["command"], log, environment(name)))
            wait_until(lambda name=name: healthy(name), interval_s=0.3)
        url = f"http://127.0.0.1:{web_port}"
        browser = logged_in(url, PASSWORDS["IONSIGHT_PASSWORD"])
        assert is_right(wait_until(lambda: downloaded_result(url, job, browser)), Toy())
    assert list(tmp_path.glob("appendonly*"))
