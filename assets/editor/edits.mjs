// Edits to segments and families. Each returns new objects, so that undo can keep the old ones.

import { SAME_TIME_MS, durationOf, phaseAt, voltageAt } from "./timeline.mjs";
import { Refusal, inSweep, numbers, shown, swept, tidy, withSweep } from "./values.mjs";

export const step = (duration_ms, level_mV) => ({ type: "step", duration_ms, level_mV });

export function ramp(duration_ms, level_mV, start_mV = null) {
  return { type: "ramp", duration_ms, level_mV, start_mV };
}

export function requireUnlocked({ segment, index }) {
  if (segment.locked) throw new Refusal(`Segment ${index + 1} is locked. Unlock it to change it.`);
}

function requireShaped(part) {
  requireUnlocked(part);
  if (part.segment.type === "samples") {
    throw new Refusal("Recorded samples can be moved, split and deleted, but not reshaped.");
  }
}

/** The level that stands for a segment. For a waveform it is the first voltage. */
export const levelOf = (part) => inSweep(part.segment.level_mV, part.sweep) ?? voltageAt(part, 0);

export function withLevel(part, level) {
  requireShaped(part);
  const { segment, sweep } = part;
  if (segment.type !== "polyline") {
    return { ...segment, level_mV: withSweep(segment.level_mV, sweep, level) };
  }
  const shift = level - levelOf(part);
  return { ...segment, voltages_mV: segment.voltages_mV.map((voltage) => tidy(voltage + shift)) };
}

export function withDuration(part, duration) {
  requireShaped(part);
  const { segment, sweep } = part;
  if (segment.type !== "polyline") {
    return { ...segment, duration_ms: withSweep(segment.duration_ms, sweep, duration) };
  }
  const stretch = duration / part.duration;
  return { ...segment, times_ms: segment.times_ms.map((time) => tidy(time * stretch)) };
}

export function withLandmark(part, landmark, time, voltage) {
  requireUnlocked(part);
  const { times_ms: times, voltages_mV: voltages } = part.segment;
  const fits = time > times[landmark - 1] && time < (times[landmark + 1] ?? Infinity);
  return {
    ...part.segment,
    times_ms: fits ? times.with(landmark, time) : times,
    voltages_mV: voltages.with(landmark, voltage),
  };
}

/** The segment as another type, with its duration. `shapes` holds a typical one of each type. */
export function reshaped(part, type, shapes) {
  requireUnlocked(part);
  if (type === "polyline") return withDuration(placed(shapes.polyline), part.duration);
  const { duration_ms = tidy(part.duration), level_mV = levelOf(part) } = part.segment;
  return { ...shapes[type], duration_ms, level_mV };
}

const placed = (segment) => ({ segment, sweep: 0, duration: durationOf(segment, 0) });

/** Two segments that play as the one at `index` does, the first lasting `elapsed` ms. */
export function halves(sweeps, index, elapsed) {
  const parts = sweeps.map((sweep) => sweep.parts[index]);
  const { segment } = parts[0];
  requireUnlocked(parts[0]);
  const at = tidy(elapsed);
  if (at <= 0 || parts.some((part) => part.duration - at <= SAME_TIME_MS)) {
    const where = parts.length > 1 ? " in every sweep" : "";
    throw new Refusal(`Segment ${index + 1} does not run past ${shown(at)} ms${where}.`);
  }
  if (segment.type === "samples") return sampleHalves(segment, at);
  if (segment.type === "polyline") return polylineHalves(segment, at, voltageAt(parts[0], at));
  const first = { ...segment, duration_ms: at };
  const second = { ...segment, duration_ms: swept(parts.length, (n) => parts[n].duration - at) };
  if (segment.type === "ramp") {
    first.level_mV = swept(parts.length, (sweep) => voltageAt(parts[sweep], at));
    second.start_mV = null;
  } else if (segment.type === "sines") {
    const phase = (wave) => phaseAt(wave, at) % (2 * Math.PI);
    second.waves = segment.waves.map((wave) => ({ ...wave, phase_rad: phase(wave) }));
  }
  return [first, second];
}

function sampleHalves(segment, at) {
  const samples = Array.from(numbers(segment.voltages_mV));
  const cut = Math.round(at / segment.interval_ms);
  if (cut < 1 || cut >= samples.length) throw new Refusal("A single sample cannot be split.");
  const sides = [samples.slice(0, cut), samples.slice(cut)];
  return sides.map((voltages_mV) => ({ ...segment, voltages_mV }));
}

function polylineHalves(segment, at, voltage) {
  const landmarks = segment.times_ms.map((time, index) => [time, segment.voltages_mV[index]]);
  const before = [...landmarks.filter(([time]) => time < at - SAME_TIME_MS), [at, voltage]];
  const after = [[at, voltage], ...landmarks.filter(([time]) => time > at + SAME_TIME_MS)];
  return [before, after].map((side) => ({
    ...segment,
    times_ms: side.map(([time]) => tidy(time - side[0][0])),
    voltages_mV: side.map(([, level]) => tidy(level)),
  }));
}

export const moved = (segments, from, to) =>
  segments.toSpliced(from, 1).toSpliced(to, 0, segments[from]);

/** The family with another number of sweeps. A list of values repeats its last one. */
export function withSweeps(family, sweeps, limits) {
  if (!Number.isInteger(sweeps) || sweeps < 1 || sweeps > limits.segments) {
    throw new Refusal(`The number of sweeps must be a whole number from 1 to ${limits.segments}.`);
  }
  const resized = (segment) => {
    const copy = { ...segment };
    for (const field of ["duration_ms", "level_mV", "start_mV"]) {
      const list = segment[field];
      if (Array.isArray(list)) copy[field] = swept(sweeps, (sweep) => list[sweep] ?? list.at(-1));
    }
    return copy;
  };
  return { ...family, sweeps, segments: family.segments.map(resized) };
}

/** Refuse a protocol that could not be drawn. The server checks the rest when it scores. */
export function check(protocol, limits) {
  const count = protocol.families.reduce((sum, f) => sum + f.sweeps * f.segments.length, 0);
  if (count > limits.segments) {
    throw new Refusal(`That makes ${count} segments; the limit is ${limits.segments}.`);
  }
  const requireVoltage = (voltage) => {
    if (Math.abs(voltage) <= limits.voltage_mV) return;
    throw new Refusal(`That reaches ${shown(voltage)} mV; the limit is ±${limits.voltage_mV} mV.`);
  };
  requireVoltage(protocol.holding_mV);
  for (const { segments, sweeps, interval_ms } of protocol.families) {
    if (!segments.length) throw new Refusal("A family needs at least one segment.");
    if (interval_ms < 0) throw new Refusal("The interval between sweeps must be 0 ms or more.");
    segments.forEach((segment, index) => {
      const subject = `Segment ${index + 1}`;
      for (let sweep = 0; sweep < sweeps; sweep++) {
        const duration = durationOf(segment, sweep);
        if (duration < -SAME_TIME_MS) {
          throw new Refusal(`${subject} would last ${shown(duration)} ms; it needs 0 or more.`);
        }
        requireVoltage(inSweep(segment.level_mV ?? 0, sweep));
        requireVoltage(inSweep(segment.start_mV ?? 0, sweep));
      }
      if (segment.type !== "polyline") return;
      const times = segment.times_ms;
      if (times.length < 2 || times.some((time, n) => (n ? time <= times[n - 1] : time !== 0))) {
        throw new Refusal(`${subject} needs two or more landmarks, at times that rise from 0 ms.`);
      }
      segment.voltages_mV.forEach(requireVoltage);
    });
  }
}
