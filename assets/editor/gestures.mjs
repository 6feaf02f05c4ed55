// Mouse, pen and touch: what is under the pointer, and what dragging it does.

import { split } from "./commands.mjs";
import {
  levelOf,
  moved,
  requireUnlocked,
  withDuration,
  withLandmark,
  withLevel,
} from "./edits.mjs";
import { overlaid, sketched } from "./sketch.mjs";
import { partAt, voltageAt } from "./timeline.mjs";
import { clamp, snap, tidy } from "./values.mjs";
import { STRIP_HEIGHT } from "./voltage-lane.mjs";

const REACH_PIXELS = { mouse: 7, pen: 9, touch: 18 };
const CLICK_PIXELS = 3;
const CURSORS = { level: "ns-resize", edge: "ew-resize", corner: "move", landmark: "move" };

const reachOf = (event) => REACH_PIXELS[event.pointerType] ?? REACH_PIXELS.mouse;

/** What a press at [px, py] takes hold of: `{ kind, part }`, with `landmark` for one. */
function target(lane, [px, py], reach) {
  const { x, y, workspace } = lane;
  const { parts, part: selected } = workspace;
  const under = partAt(parts, x.value(px));
  if (px < x.lowPixel - reach) return { kind: "pan" };
  if (py < STRIP_HEIGHT) return { kind: under ? "tab" : "pan", part: under };
  if (workspace.tool === "sketch") return { kind: "sketch" };

  const distances = lane.handles().map(([hx, hy]) => Math.hypot(hx - px, hy - py));
  const handle = distances.indexOf(Math.min(...distances));
  // On a narrow segment the handle gives way, so that the level can still be dragged.
  const room = clamp((selected.duration * x.perUnit) / 3, 2, reach);
  if (distances[handle] <= room) {
    if (selected.segment.type === "polyline") {
      return { kind: "landmark", part: selected, landmark: handle };
    }
    if (selected.segment.type !== "sines") return { kind: "corner", part: selected };
  }
  const toEdge = (part) => Math.abs(x.pixel(part.end) - px);
  const edge = parts.reduce((nearest, part) => (toEdge(part) < toEdge(nearest) ? part : nearest));
  const width = under ? under.duration * x.perUnit : Infinity;
  const rows = [-reach, 0, reach].map((offset) => {
    const elapsed = under && clamp(x.value(px + offset) - under.start, 0, under.duration);
    return under ? y.pixel(voltageAt(under, elapsed)) : NaN;
  });
  const onLine = py >= Math.min(...rows) - reach && py <= Math.max(...rows) + reach;
  if (toEdge(edge) <= Math.min(reach, width / 4)) return { kind: "edge", part: edge };
  return { kind: onLine ? "level" : "pan", part: under };
}

/** The sweep whose line is nearest to [px, py], or the present one if no other is clearly nearer. */
function sweepAt({ x, y, workspace }, [px, py], reach) {
  const distances = workspace.sweeps.map(({ parts }) => {
    const part = partAt(parts, x.value(px));
    return part ? Math.abs(y.pixel(voltageAt(part, x.value(px) - part.start)) - py) : Infinity;
  });
  const least = Math.min(...distances);
  const isNearer = least <= reach && least < distances[workspace.sweep] - reach / 2;
  return isNearer ? distances.indexOf(least) : workspace.sweep;
}

/** For a press on a target, the functions that follow the drag and end it. */
function gesture(lane, { kind, part, landmark }, [x0, y0]) {
  const { workspace, x, y } = lane;
  const { grid, parts, limits, family } = workspace;
  const voltage = (from, py, snaps) => {
    const wanted = snap(from + (py - y0) / y.perUnit, snaps ? grid.mV : 0.1);
    return Math.abs(py - y0) < 1 ? from : clamp(wanted, -limits.voltage_mV, limits.voltage_mV);
  };
  const time = (from, px, snaps) => {
    const spacing = snaps ? grid.ms : 0.1;
    return Math.abs(px - x0) < 1
      ? from
      : Math.max(snap(from + (px - x0) / x.perUnit, spacing), spacing);
  };
  const show = (...segments) =>
    workspace.preview(workspace.spliced(part.index, segments.length, ...segments));
  const keep = () => {
    const isSame = (one, other) => one === other || JSON.stringify(one) === JSON.stringify(other);
    const changed = workspace.family.segments.some((one, n) => !isSame(one, family.segments[n]));
    if (changed) workspace.commit(workspace.protocol);
  };

  const moves = {
    level: ([, py], { altKey }) => show(withLevel(part, voltage(levelOf(part), py, !altKey))),
    corner([px, py], { altKey }) {
      const segment = withLevel(part, voltage(levelOf(part), py, !altKey));
      show(withDuration({ ...part, segment }, time(part.duration, px, !altKey)));
    },
    edge([px], { altKey, shiftKey }) {
      const next = shiftKey && parts[part.index + 1];
      const duration = time(part.duration, px, !altKey);
      if (!next) return show(withDuration(part, duration));
      const rest = tidy(part.duration + next.duration - duration);
      if (rest > 0) show(withDuration(part, duration), withDuration(next, rest));
    },
    landmark([px, py], { altKey }) {
      const { times_ms: times, voltages_mV: voltages } = part.segment;
      const level = voltage(voltages[landmark], py, !altKey);
      show(withLandmark(part, landmark, time(times[landmark], px, !altKey), level));
    },
    tab([px]) {
      requireUnlocked(part);
      const place = partAt(parts, Math.max(x.value(px), 0)) ?? parts.at(-1);
      workspace.selected = place.index;
      workspace.preview(
        workspace.withFamily({ segments: moved(family.segments, part.index, place.index) }),
      );
    },
  };
  if (kind in moves) return { move: moves[kind], end: keep };
  if (kind === "pan") return pan(workspace, x, x0);

  const stroke = [[x0, y0]];
  return {
    move([px, py]) {
      stroke.push([clamp(px, x.lowPixel, x.highPixel), clamp(py, y.highPixel, y.lowPixel)]);
      lane.stroke = stroke;
      lane.drawSegments();
    },
    end() {
      const sketch = sketched(stroke, x, y, grid);
      const segments = overlaid(
        workspace.committed,
        workspace.familyIndex,
        workspace.sweep,
        sketch,
      );
      const selected = segments.indexOf(sketch.segments[0]);
      workspace.commit(workspace.withFamily({ segments }), { selected });
    },
  };
}

const pan = (workspace, x, x0) => ({
  move: ([px]) => workspace.setView(x.low - (px - x0) / x.perUnit, x.high - x.low),
  end() {},
});

/** Two fingers hold two times in place. */
function pinch(workspace, x, touches) {
  const [first, second] = [...touches.values()].map(([px]) => x.value(px));
  return {
    move() {
      const [[left], [right]] = touches.values();
      const perUnit = (right - left) / (second - first);
      if (!(perUnit > 0 && perUnit < Infinity)) return;
      workspace.setView(
        first - (left - x.lowPixel) / perUnit,
        (x.highPixel - x.lowPixel) / perUnit,
      );
    },
    end() {},
  };
}

/** Let a lane be panned and zoomed and, if it is the drawing, edited. */
export function listen(lane, isDrawing) {
  const { element, workspace } = lane;
  const pointers = new Map();
  let drag = null;
  const position = (event) => {
    const { left, top, width } = element.getBoundingClientRect();
    const zoom = width / lane.width; // of a projector
    return [(event.clientX - left) / zoom, (event.clientY - top) / zoom];
  };
  const aim = (event) =>
    isDrawing ? target(lane, position(event), reachOf(event)) : { kind: "pan" };
  const finish = (keeps) => {
    const ended = drag;
    drag = lane.stroke = null;
    if (keeps && ended?.hasMoved) workspace.attempt(ended.end);
    if (isDrawing) workspace.preview(workspace.committed);
  };

  element.addEventListener("pointerdown", (event) => {
    if (event.button !== 0 || pointers.size > 1) return;
    element.setPointerCapture(event.pointerId);
    const origin = position(event);
    pointers.set(event.pointerId, origin);
    if (pointers.size === 2) {
      finish(false);
      drag = { ...pinch(workspace, lane.x, pointers), hasMoved: true };
      return;
    }
    if (isDrawing && ["pan", "level"].includes(aim(event).kind)) {
      const sweep = sweepAt(lane, origin, reachOf(event));
      if (sweep !== workspace.sweep) workspace.showSweep(workspace.familyIndex, sweep);
    }
    const held = aim(event);
    if (held.part) workspace.select(held.part.index);
    drag = { ...gesture(lane, held, origin), origin, hasMoved: false };
  });
  element.addEventListener("pointermove", (event) => {
    if (!drag) {
      const { kind } = aim(event);
      element.style.cursor = kind === "sketch" ? "crosshair" : (CURSORS[kind] ?? "grab");
    } else if (pointers.has(event.pointerId)) {
      const [px, py] = position(event);
      pointers.set(event.pointerId, [px, py]);
      drag.hasMoved ||= Math.hypot(px - drag.origin[0], py - drag.origin[1]) >= CLICK_PIXELS;
      if (drag.hasMoved) workspace.attempt(() => drag.move([px, py], event));
    }
  });
  for (const type of ["pointerup", "pointercancel"]) {
    element.addEventListener(type, (event) => {
      if (pointers.delete(event.pointerId)) finish(type === "pointerup");
    });
  }
  // While a drag lasts, Escape abandons it and no other key edits.
  element.addEventListener("keydown", (event) => {
    if (!drag) return;
    event.stopPropagation();
    if (event.key === "Escape") finish(false);
  });
  // A plain wheel is left to scroll the page. A trackpad's pinch arrives as Ctrl + wheel.
  const wheel = (event) => {
    const { x } = lane;
    const sideways = event.shiftKey ? event.deltaX || event.deltaY : event.deltaX;
    if (drag) return;
    if (event.ctrlKey || event.metaKey) {
      workspace.zoom(Math.exp(-clamp(event.deltaY, -40, 40) / 100), x.value(position(event)[0]));
    } else if (event.shiftKey || Math.abs(sideways) > Math.abs(event.deltaY)) {
      workspace.setView(x.low + sideways / x.perUnit, x.high - x.low);
    } else return;
    event.preventDefault();
  };
  element.addEventListener("wheel", wheel, { passive: false });
  if (!isDrawing) return;
  element.addEventListener("dblclick", (event) => {
    const time = lane.x.value(position(event)[0]);
    const part = partAt(workspace.parts, time);
    if (part) workspace.attempt(() => split(workspace, part, time - part.start));
  });
}
