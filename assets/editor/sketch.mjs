// Turn a freehand stroke into steps and ramps, and lay them over a family's segments.

import { halves, ramp, requireUnlocked, step } from "./edits.mjs";
import { SAME_TIME_MS, partAt, play, voltageAt } from "./timeline.mjs";
import { Refusal, snap, tidy } from "./values.mjs";

// How far, in pixels, a hand strays from the straight line that it means.
const WOBBLE = 6;

/** The corners of a stroke of [x, y] pixels (Ramer–Douglas–Peucker). */
function corners(points) {
  const [[x0, y0], [x1, y1]] = [points[0], points.at(-1)];
  const length = Math.hypot(x1 - x0, y1 - y0) || 1;
  const strays = points.map(([x, y]) => Math.abs((x1 - x0) * (y0 - y) - (x0 - x) * (y1 - y0)));
  const widest = Math.max(...strays);
  if (widest / length <= WOBBLE) return [points[0], points.at(-1)];
  const corner = strays.indexOf(widest);
  return [...corners(points.slice(0, corner + 1)), ...corners(points.slice(corner)).slice(1)];
}

/** Level strokes become steps, upright ones jumps, and the rest ramps. */
export function sketched(stroke, x, y, grid) {
  const points = corners(stroke.at(-1)[0] < stroke[0][0] ? stroke.toReversed() : stroke);
  const time = (pixel) => Math.max(snap(x.value(pixel), grid.ms), 0);
  const voltage = (pixel) => snap(y.value(pixel), grid.mV);
  const start = time(points[0][0]);
  const segments = [];
  let now = start;
  points.slice(1).forEach(([x1, y1], index) => {
    const [x0, y0] = points[index];
    const duration = tidy(time(x1) - now);
    if (x1 - x0 < 1.5 * WOBBLE || duration <= 0) return;
    now += duration;
    const joined = segments.at(-1)?.level_mV === voltage(y0);
    if (Math.abs(y1 - y0) < 1.5 * WOBBLE) segments.push(step(duration, voltage((y0 + y1) / 2)));
    else segments.push(ramp(duration, voltage(y1), joined ? null : voltage(y0)));
  });
  if (!segments.length) throw new Refusal("Sketch along the time axis to draw steps and ramps.");
  return { start, end: tidy(now), segments };
}

/** The family's segments with the sketch in place of all that lay under it in `sweep`. */
export function overlaid(protocol, familyIndex, sweep, sketch) {
  let family = protocol.families[familyIndex];
  const played = () =>
    play({ ...protocol, families: protocol.families.with(familyIndex, family) })[familyIndex];
  for (const time of [sketch.end, sketch.start]) {
    const sweeps = played();
    const part = partAt(sweeps[sweep].parts, time + SAME_TIME_MS);
    if (!part || time - part.start <= SAME_TIME_MS) continue;
    const pair = halves(sweeps, part.index, time - part.start);
    family = { ...family, segments: family.segments.toSpliced(part.index, 1, ...pair) };
  }
  const { parts, duration } = played()[sweep];
  const before = parts.filter((part) => part.end <= sketch.start + SAME_TIME_MS);
  const after = parts.filter((part) => part.start >= sketch.end - SAME_TIME_MS);
  parts.slice(before.length, parts.length - after.length).forEach(requireUnlocked);
  const gap = tidy(sketch.start - duration);
  const kept = after.map(({ segment }) => segment);
  // A ramp from the previous level would otherwise tilt to meet the sketch.
  if (kept[0]?.type === "ramp") {
    kept[0] = { ...kept[0], start_mV: kept[0].start_mV ?? tidy(voltageAt(after[0], 0)) };
  }
  return [
    ...before.map(({ segment }) => segment),
    ...(gap > 0 ? [step(gap, protocol.holding_mV)] : []),
    ...sketch.segments,
    ...kept,
  ];
}
