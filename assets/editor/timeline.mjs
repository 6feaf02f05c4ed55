// Where each segment falls in each sweep. This draws what backend/protocols/timeline.py plays.

import { clamp, firstAtLeast, inSweep, numbers } from "./values.mjs";

export const SAME_TIME_MS = 1e-6;
const POINTS_PER_CYCLE = 32;
const MOST_WAVE_POINTS = 6000;

export function durationOf(segment, sweep) {
  if (segment.type === "polyline") return segment.times_ms.at(-1);
  if (segment.type === "samples") return segment.interval_ms * numbers(segment.voltages_mV).length;
  return inSweep(segment.duration_ms, sweep);
}

/** For each family, its sweeps. A sweep has a duration and `parts`: its segments, placed in time. */
export function play(protocol) {
  let level = protocol.holding_mV;
  let rests = false;
  return protocol.families.map((family) =>
    Array.from({ length: family.sweeps }, (_, sweep) => {
      if (rests) level = protocol.holding_mV;
      let now = 0;
      const parts = family.segments.map((segment, index) => {
        const duration = durationOf(segment, sweep);
        const part = { segment, index, sweep, start: now, duration, previous_mV: level };
        part.end = now += duration;
        if (duration > SAME_TIME_MS) level = voltageAt(part, duration);
        return part;
      });
      rests = (family.interval_ms ?? 0) > now + SAME_TIME_MS;
      return { duration: now, parts };
    }),
  );
}

/** The voltage of a placed segment, `elapsed` ms after its start. */
export function voltageAt({ segment, sweep, duration, previous_mV }, elapsed) {
  if (segment.type === "samples") {
    const samples = numbers(segment.voltages_mV);
    return samples[clamp(Math.floor(elapsed / segment.interval_ms), 0, samples.length - 1)];
  }
  if (segment.type === "polyline") {
    const { times_ms: times, voltages_mV: voltages } = segment;
    const next = clamp(firstAtLeast(times, elapsed), 1, times.length - 1);
    const share = (elapsed - times[next - 1]) / (times[next] - times[next - 1]);
    return voltages[next - 1] + share * (voltages[next] - voltages[next - 1]);
  }
  let voltage = inSweep(segment.level_mV, sweep);
  if (segment.type === "ramp" && duration > 0) {
    const start = inSweep(segment.start_mV ?? previous_mV, sweep);
    return start + (voltage - start) * (elapsed / duration);
  }
  for (const wave of segment.waves ?? []) {
    voltage += wave.amplitude_mV * Math.sin(phaseAt(wave, elapsed));
  }
  return voltage;
}

export const phaseAt = (wave, elapsed) =>
  2e-3 * Math.PI * wave.frequency_Hz * elapsed + wave.phase_rad;

/** Call `visit(time, voltage)` along a line that follows the parts from time `from` to `to`. */
export function outline(parts, from, to, visit) {
  for (const part of parts) {
    if (part.end < from || part.start > to || part.duration <= SAME_TIME_MS) continue;
    const { segment, start, duration } = part;
    const [first, last] = [Math.max(from - start, 0), Math.min(to - start, duration)];
    const at = (elapsed) => visit(start + elapsed, voltageAt(part, elapsed));
    at(first);
    if (segment.type === "polyline") {
      segment.times_ms.filter((time) => time > first && time < last).forEach(at);
    } else if (segment.type === "samples") {
      const [samples, interval] = [numbers(segment.voltages_mV), segment.interval_ms];
      const end = Math.min(last / interval, samples.length);
      for (let index = Math.ceil(first / interval); index < end; index++) {
        visit(start + index * interval, samples[index]);
      }
    } else if (segment.type === "sines") {
      const fastest = Math.max(0, ...segment.waves.map((wave) => Math.abs(wave.frequency_Hz)));
      const cycles = (fastest * (last - first)) / 1000;
      const count = clamp(Math.ceil(cycles * POINTS_PER_CYCLE), 16, MOST_WAVE_POINTS);
      for (let index = 1; index < count; index++) at(first + ((last - first) * index) / count);
    }
    at(last);
  }
}

export const partAt = (parts, time) => parts.find((part) => part.start <= time && time < part.end);

export function voltageRange(sweeps) {
  let [low, high] = [Infinity, -Infinity];
  for (const { parts } of sweeps) {
    outline(parts, 0, Infinity, (_, voltage) => {
      low = Math.min(low, voltage);
      high = Math.max(high, voltage);
    });
  }
  return [low, high];
}
