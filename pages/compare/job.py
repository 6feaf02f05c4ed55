"""What the controls and the results share: the job, and two switches."""

from components.jobs import JobWatcher
from tasks.kinds.score import KIND

JOB = JobWatcher("compare", KIND)
METHOD = "compare-method"
AGAINST_TIME = "compare-against-time"
