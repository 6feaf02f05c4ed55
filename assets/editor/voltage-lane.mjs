// The drawing: one family's sweeps overlaid, with the sweep that is being edited on top.

import { svg } from "./dom.mjs";
import { levelOf } from "./edits.mjs";
import { axes, box, clipped, line, pathOf, scale, text, timeScale } from "./plotting.mjs";
import { outline, voltageAt } from "./timeline.mjs";
import { shown } from "./values.mjs";

// The strip of numbered tabs, by which segments are reordered.
export const STRIP_HEIGHT = 18;
const PADLOCK = "m-3-1h6v5h-6zm1 0v-1.5a2 2 0 0 1 4 0v1.5";

export const describe = (part) => `${shown(levelOf(part))} mV, ${shown(part.duration, 8)} ms`;

export class VoltageLane {
  stroke = null; // the pixels of a sketch in progress
  #axes = svg("g");
  #others = svg("g");
  #strip = svg("g");
  #front = svg("g");
  #stripState = "";

  constructor(workspace) {
    this.workspace = workspace;
    this.element = svg("svg", {
      class: "editor-voltage",
      tabindex: 0,
      role: "application",
      "aria-label": "Protocol drawing. Left and right choose a segment; up and down move it.",
    });
    this.element.append(this.#axes, this.#others, this.#strip, this.#front);
    workspace.on("edit view", () => this.draw());
    workspace.on("preview select", () => this.drawSegments());
  }

  resize(width, height) {
    Object.assign(this, { width, height });
    this.draw();
  }

  draw() {
    if (!this.width) return;
    const { view, range_mV, limits, pinned, familyIndex } = this.workspace;
    const x = (this.x = timeScale(view, this.width));
    const y = (this.y = scale(range_mV, [this.height - 2, STRIP_HEIGHT + 2]));
    const unusual = (top, bottom) =>
      box(x.lowPixel, x.highPixel, top, bottom, { class: "unusual" });
    this.#axes.replaceChildren(
      unusual(y.highPixel, y.pixel(limits.usual_mV[1])),
      unusual(y.pixel(limits.usual_mV[0]), y.lowPixel),
      ...axes(x, y, "Voltage (mV)", 16),
    );
    const ghosts = (pinned?.[familyIndex] ?? []).map(({ parts }) => this.#line(parts, "pinned"));
    this.#others.replaceChildren(clipped(x, this.height, ghosts));
    this.element.dataset.tool = this.workspace.tool;
    this.drawSegments();
  }

  drawSegments() {
    if (!this.width) return;
    const { x, y } = this;
    const { sweeps, sweep, parts, part } = this.workspace;
    const others = sweeps.filter((_, index) => index !== sweep);
    const [left, right] = this.#span(part);
    // Text is the slowest thing to draw, and dragging a level moves none of it.
    const state = `${part.index} ${parts.map((each) => [this.#span(each), each.segment.locked])}`;
    if (state !== this.#stripState) {
      this.#stripState = state;
      this.#strip.replaceChildren(...parts.flatMap((each) => this.#tab(each, each === part)));
    }
    this.#front.replaceChildren(
      clipped(
        x,
        this.height,
        right > left && box(left, right, y.highPixel, y.lowPixel, { class: "selection" }),
        others.map((other) => this.#line(other.parts, "other")),
        this.#line(parts, "command"),
        this.#line([part], "command selected"),
        this.handles().map(([cx, cy]) => svg("circle", { class: "handle", cx, cy, r: 3.5 })),
        this.stroke &&
          line(
            this.stroke.map((point) => point.join(" ")),
            { class: "sketch" },
          ),
      ),
    );
  }

  /** The [x, y] pixels of the selected segment's landmarks, or of its end. */
  handles() {
    const { part } = this.workspace;
    if (part.segment.locked || part.segment.type === "samples") return [];
    return (part.segment.times_ms ?? [part.duration]).map((elapsed) => [
      this.x.pixel(part.start + elapsed),
      this.y.pixel(voltageAt(part, elapsed)),
    ]);
  }

  #span({ start, end }) {
    const { x } = this;
    return [x.pixel(Math.max(start, x.low)), x.pixel(Math.min(end, x.high))];
  }

  #line(parts, kind) {
    const { x, y } = this;
    return line(
      pathOf(x, y, (visit) => outline(parts, x.low, x.high, visit)),
      { class: kind },
    );
  }

  #tab(part, isSelected) {
    const [left, right] = this.#span(part);
    if (right - left < 2) return [];
    const { locked } = part.segment;
    const [middle, label] = [(left + right) / 2, String(part.index + 1)];
    const state = `${isSelected ? " selected" : ""}${locked ? " locked" : ""}`;
    const tab = box(left + 0.5, right - 0.5, 1, STRIP_HEIGHT - 1, { class: `tab${state}`, rx: 2 });
    if (right - left < 6.5 * label.length + 2) return [tab];
    const centred = { class: `tab-label${state}`, "text-anchor": "middle" };
    const d = `M${middle} ${STRIP_HEIGHT / 2}${PADLOCK}`;
    return [
      tab,
      locked ? svg("path", { class: `padlock${state}`, d }) : text(middle, 9, label, centred),
    ];
  }
}
