"""Published protocols by name, and the frames that designed protocols sit in.

Pr1 to Pr7 are from Beattie et al. 2018 (J Physiol 596:1813), and the staircase and its frame
from Lei et al. 2019 (Biophys J 117:2438).
"""

import math

from msgspec import Struct

from backend.errors import unknown_name
from backend.protocols.protocol import Family, Protocol
from backend.protocols.segments import (
    Increment,
    Polyline,
    Ramp,
    Segment,
    Sines,
    Step,
    Wave,
    in_sweep,
)

HOLDING_MV = -80.0


class Frame(Struct, frozen=True):
    """Fixed segments around a design: the opening measures leak, the closing the reversal."""

    opening: tuple[Step | Ramp, ...] = ()
    closing: tuple[Step | Ramp, ...] = ()

    @property
    def segment_count(self) -> int:
        return len(self.opening) + len(self.closing)

    @property
    def duration_ms(self) -> float:
        return sum(in_sweep(segment.duration_ms, 0) for segment in self.opening + self.closing)


def _steps(*durations_and_levels: tuple[float, float]) -> tuple[Step, ...]:
    return tuple(Step(float(ms), float(mV)) for ms, mV in durations_and_levels)


_OPENING: tuple[Step | Ramp, ...] = (
    *_steps((250, -80), (50, -120)),
    Ramp(400.0, -80.0),
    *_steps((200, -80), (1000, 40), (500, -120), (1000, -80)),
)
_CLOSING: tuple[Step | Ramp, ...] = (
    *_steps((1000, -80), (500, 40), (10, -70)),
    Ramp(100.0, -110.0),
    *_steps((390, -120), (500, -80)),
)
FRAMES = {
    "none": Frame(),
    "lei": Frame(_OPENING, _CLOSING),
    "lei-short": Frame(_OPENING[:-1], _CLOSING),
}

# Each action potential of Pr6: its upstroke's time (ms), then landmarks timed from it (ms, mV).
# fmt: off
_ACTION_POTENTIALS = (
    (571, (0, 2, 10, 19, 43, 63, 69, 70),
     (25, 13, -8, -22, -44, -71, -76, -80)),
    (722, (0, 3, 8, 16, 29, 68, 112, 175, 199, 222),
     (41, 22, 7, 1, -1, 20, 10, -19, -38, -80)),
    (1058, (0, 1, 4, 9, 18, 118, 267, 325, 403, 404),
     (17, 14, -4, -12, -18, -22, -64, -72, -76, -80)),
    (1770, (0, 1, 5, 8, 34, 53, 172, 189, 202, 218),
     (43, 44, 8, -2, 26, 24, -22, -33, -49, -80)),
    (2074, (0, 4, 10, 17, 98, 123, 137, 158, 162, 163),
     (51, 52, 43, 38, 10, -4, -21, -73, -76, -80)),
    (2428, (0, 2, 4, 7, 22, 128, 202, 239, 266, 294),
     (45, 43, 28, 23, 26, 11, -5, -21, -42, -80)),
    (2812, (0, 1, 2, 3, 4, 6, 11, 20, 28, 29),
     (39, 28, 1, -15, -27, -41, -54, -69, -76, -80)),
    (2941, (0, 6, 12, 78, 188, 251, 310, 334, 349, 370),
     (51, 24, 15, 14, 1, -11, -27, -37, -50, -80)),
    (3440, (0, 3, 4, 41, 90, 128, 144, 150, 153, 155),
     (72, 49, 45, 40, 23, 1, -16, -36, -70, -80)),
    (3690, (0, 1, 4, 47, 128, 167, 189, 237, 278, 279),
     (44, 43, 48, 42, 22, 10, -1, -38, -76, -80)),
    (4052, (0, 3, 7, 45, 89, 134, 160, 191, 235, 236),
     (42, 43, 37, 40, 31, 17, 3, -27, -76, -80)),
    (4374, (0, 1, 5, 7, 37, 80, 266, 310, 374, 455),
     (61, 58, 20, 13, 29, 32, 5, -7, -36, -80)),
    (5043, (0, 3, 6, 40, 110, 182, 228, 258, 277, 310),
     (43, 28, 21, 31, 28, 20, 9, -4, -22, -80)),
    (5612, (0, 5, 111, 170, 209, 246, 254, 255, 258, 260, 263, 278, 296, 324),
     (41, 25, 9, -9, -32, -76, -78, -76, -52, -25, -21, -26, -42, -80)),
    (6128, (0, 5, 106, 167, 207, 245, 254, 255, 258, 260, 272, 294, 317, 350),
     (41, 25, 10, -8, -32, -76, -79, -76, -53, -20, -16, -20, -37, -80)),
    (6598, (0, 3, 4, 39, 263, 390, 508, 579, 623, 666),
     (48, 46, 35, 48, 4, -3, 9, -7, -31, -80)),
)
# fmt: on
_STAIRS_MV = (-40, -60, -20, -40, 0, -20, 20, 0, 40, 20, 40, 0, 20, -20, 0, -40, -20, -60, -40)


def _leak_step(lead_ms: float) -> tuple[Step, ...]:
    return _steps((lead_ms, -80), (50, -120), (200, -80))


def _activation_kinetics(level_mV: float) -> Family:
    pulses_ms = (3.0, 10.0, 30.0, 100.0, 300.0, 1000.0)
    rests_ms = tuple(round(2118.7 - pulse, 1) for pulse in pulses_ms)  # each sweep lasts 5200 ms
    pulse = (Step(pulses_ms, level_mV), Step(2500.0, -120.0), Step(rests_ms, -80.0))
    return Family((*_leak_step(331.3), *pulse), sweeps=6)


def _steady_activation() -> Family:
    tail = _steps((1000, -40), (500, -120), (1128.9, -80))
    return Family((*_leak_step(379.1), Step(5000.0, Increment(-60.0, 20.0)), *tail), sweeps=7)


def _inactivation() -> Family:
    test = (*_steps((600, 50), (60, -90)), Step(150.0, Increment(-100.0, 10.0)))
    return Family((*_leak_step(295.4), *test, *_steps((500, -120), (1045.2, -80))), sweeps=16)


def _deactivation() -> Family:
    test = (Step(2000.0, 50.0), Step(6000.0, Increment(-120.0, 10.0)))
    return Family((*_leak_step(411.3), *test, *_steps((500, -120), (1161.1, -80))), sweeps=9)


def _action_potentials() -> Family:
    segments: list[Segment] = list(_steps((250.1, -80), (50, -120)))
    now = 300.1
    for upstroke_ms, times_ms, voltages_mV in _ACTION_POTENTIALS:
        segments.append(Step(round(upstroke_ms - now, 1), -80.0))
        segments.append(Polyline(tuple(map(float, times_ms)), tuple(map(float, voltages_mV))))
        now = upstroke_ms + times_ms[-1]
    tail = _steps((round(7324.6 - now, 1), -80), (500, -120), (999.9, -80))
    return Family((*segments, *tail))


def _sine_waves() -> Family:
    # The published phases count from 500 ms before the waves begin.
    waves = tuple(
        Wave(amplitude_mV, 1000 * rad_per_ms / math.tau, 500 * rad_per_ms % math.tau)
        for amplitude_mV, rad_per_ms in ((54.0, 0.007), (26.0, 0.037), (10.0, 0.190))
    )
    before = (*_leak_step(250.1), *_steps((1000, 40), (500, -120), (1000, -80)))
    return Family((*before, Sines(3500.0, -30.0, waves), *_steps((500, -120), (999.9, -80))))


def _staircase() -> Family:
    return Family((*_OPENING, *_steps(*((500, level) for level in _STAIRS_MV)), *_CLOSING))


_PROTOCOLS = {
    name: Protocol(name, HOLDING_MV, (family,), note)
    for name, family, note in (
        ("pr1", _activation_kinetics(0.0), "Activation kinetics at 0 mV (Beattie et al. 2018)."),
        ("pr2", _activation_kinetics(40.0), "Activation kinetics at 40 mV (Beattie et al. 2018)."),
        ("pr3", _steady_activation(), "Steady-state activation (Beattie et al. 2018)."),
        ("pr4", _inactivation(), "Inactivation kinetics (Beattie et al. 2018)."),
        ("pr5", _deactivation(), "Deactivation and recovery (Beattie et al. 2018)."),
        (
            "pr6",
            _action_potentials(),
            "An approximation of the 16 action potentials of Beattie et al. 2018, by straight "
            "lines through a few landmarks of each. Import the original to fit its recordings.",
        ),
        ("pr7", _sine_waves(), "Three summed sine waves (Beattie et al. 2018)."),
        ("staircase", _staircase(), "Stairs between a leak and a reversal ramp (Lei et al. 2019)."),
    )
}
LIBRARY = tuple(_PROTOCOLS)


def library_protocol(name: str) -> Protocol:
    if name.lower() not in _PROTOCOLS:
        raise unknown_name("library protocol", name, LIBRARY)
    return _PROTOCOLS[name.lower()]


def frame(name: str) -> Frame:
    if name not in FRAMES:
        raise unknown_name("frame", name, FRAMES)
    return FRAMES[name]
