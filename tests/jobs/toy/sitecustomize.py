"""With this folder on PYTHONPATH, a process knows the toy kind of job."""

from pathlib import Path

import tasks.kinds

tasks.kinds.__path__.append(str(Path(__file__).with_name("kinds")))
