"""The job that the controls start and the results follow."""

from components.jobs import JobWatcher
from tasks.kinds.score import KIND

JOB = JobWatcher("compare", KIND)
METHOD = "compare-method"
