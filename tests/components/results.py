"""Made-up scores with known values, for figures and tables to show."""

import numpy as np

from backend.information.scores import Score, ScoredProtocol, TimeCourse, Traces


def scored(name, eev, *, mi=None, cmi=0.1, error=0.0, time_course=None):
    count = len(eev)
    s4 = None if None in eev else max(eev)
    pairs = cmi * (1 - np.eye(count))
    score = Score(
        parameters=tuple(f"P{index + 1}" for index in range(count)),
        mi=mi or (1.0,) * count,
        mi_error=(0.01,) * count,
        saturated=(False,) * count,
        cmi=pairs.tolist(),
        cmi_error=(pairs / 10).tolist(),
        eev=eev,
        eev_error=tuple(None if value is None else error for value in eev),
        s1=1 - cmi,
        s1_error=0.01,
        s2=cmi,
        s2_error=0.01,
        s3=1 - 2 * cmi,
        s3_error=0.01,
        s4=s4,
        s4_error=None if s4 is None else error,
        lowest_mi=min(mi or [1.0]),
        lowest_mi_error=0.01,
        name=name,
        duration_ms=1000.0,
        method="precision",
        model="herg",
        samples=64,
        seconds=0.1,
        time_course=time_course and TimeCourse((500.0, 1000.0), (), time_course),
    )
    times = np.linspace(0, 1000, 10_001)
    voltage = np.where(np.arange(len(times)) == 4321, 40.0, -80.0)  # one brief spike
    traces = Traces(times, voltage, voltage / 100, "nA", (), np.empty((0, len(times))))
    return ScoredProtocol(score, traces)
