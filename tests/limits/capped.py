"""Run the commands listed on standard input in 2 GB of address space, and report on each."""

import json
import resource
import sys
import time

from click.testing import CliRunner

from ionsight.cli import main

resource.setrlimit(resource.RLIMIT_AS, (2 * 10**9, 2 * 10**9))
reports = {}
for command in json.load(sys.stdin):
    started = time.process_time()
    ran = CliRunner().invoke(main, command.split())
    error = ran.stderr if ran.exit_code == 2 else repr(ran.exception)
    reports[command] = ran.exit_code, error, time.process_time() - started
    del ran  # its traceback holds whatever was read
json.dump(reports, sys.stdout)
