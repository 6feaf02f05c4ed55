// Under the drawing: the current, the channel's states, and where each parameter is learnt.

import { svg } from "./dom.mjs";
import {
  axes,
  box,
  clipped,
  laneTitle,
  line,
  pathOf,
  scale,
  text,
  timeAxis,
  timeScale,
} from "./plotting.mjs";
import { clamp, firstAtLeast, numbers } from "./values.mjs";

const SHADES = 10;
const GAP = 13;
const TIME_AXIS_HEIGHT = 31;
const MOST_NAMED_STATES = 10;
const LEARNING_COLUMN_PIXELS = 3;

/** Row `index` of an array of shape (rows, times). */
export function row(array, index) {
  const length = array.shape.at(-1);
  return numbers(array).subarray(index * length, (index + 1) * length);
}

export class ResponseLanes {
  element = svg("svg", {
    class: "editor-response",
    role: "img",
    "aria-label": "The current and the channel's states under this protocol",
  });

  constructor(workspace) {
    this.workspace = workspace;
    workspace.on("edit view response", () => this.draw());
  }

  resize(width, height) {
    Object.assign(this, { width, height });
    this.draw();
  }

  draw() {
    if (!this.width) return;
    const { view, response, isStale, familyIndex, family } = this.workspace;
    const x = (this.x = timeScale(view, this.width));
    this.element.classList.toggle("stale", isStale);
    // An edit only dims the old response, unless it has moved the time axis.
    const drawn = [response, view, familyIndex, this.workspace.sweep, this.width, this.height];
    if (this.drawn?.every((value, index) => value === drawn[index])) return;
    this.drawn = drawn;

    const bottom = this.height - TIME_AXIS_HEIGHT;
    const axis = timeAxis(x, bottom, family.sweeps > 1 ? "Time in the sweep" : "Time");
    const sweeps = response?.sweeps.filter((sweep) => sweep.family === familyIndex) ?? [];
    if (!sweeps.length) return this.element.replaceChildren(...axis);
    const active = sweeps[Math.min(this.workspace.sweep, sweeps.length - 1)];
    const [first, second] = (response.learning ? [0.42, 0.62] : [0.65, 1]).map((s) => s * bottom);
    this.element.replaceChildren(
      ...this.#current(response.traces, sweeps, active, [first, GAP]),
      ...this.#states(response.traces, active, [second, first + GAP]),
      ...(response.learning ? this.#learning(response.learning, sweeps, second + GAP, bottom) : []),
      ...axis,
    );
  }

  /** Call `visit(time in the sweep, value)` for the points in view, and one beyond each end. */
  #walk(traces, values, { start_ms: start, duration_ms: duration }, visit) {
    const times = numbers(traces.times_ms);
    const [opens, closes] = [start, start + duration].map((t) => firstAtLeast(times, t - 1e-7));
    const first = Math.max(firstAtLeast(times, start + this.x.low) - 1, opens);
    const last = Math.min(firstAtLeast(times, start + this.x.high), closes, times.length - 1);
    for (let index = first; index <= last; index++) {
      if (times[index] <= start + duration + 1e-6) visit(times[index] - start, values[index]);
    }
  }

  #path(traces, values, sweep, y) {
    return pathOf(this.x, y, (visit) => this.#walk(traces, values, sweep, visit));
  }

  #current(traces, sweeps, active, pixels) {
    const current = numbers(traces.current);
    const band = traces.current_band ? [0, 1].map((side) => row(traces.current_band, side)) : [];
    let [low, high] = [0, 0];
    const cover = (_, value) => ([low, high] = [Math.min(low, value), Math.max(high, value)]);
    sweeps.forEach((sweep) => this.#walk(traces, current, sweep, cover));
    band.forEach((side) => this.#walk(traces, side, active, cover));
    const pad = 0.04 * (high - low) || 1;
    const y = scale([low - pad, high + pad], pixels);
    const [under = [], over = []] = band.map((side) => this.#path(traces, side, active, y));
    const trace = (sweep, kind) => line(this.#path(traces, current, sweep, y), { class: kind });
    return [
      ...axes(this.x, y, `Current (${traces.current_unit})`, 15),
      this.#marks(
        line([...under, ...over.toReversed()], { class: "band" }),
        sweeps.map((sweep) => sweep !== active && trace(sweep, "other")),
        trace(active, "current"),
      ),
      this.#caption(pixels[1], `The reference cell${band.length ? ", and 90% of the prior" : ""}`),
    ];
  }

  #states(traces, active, pixels) {
    const y = scale([-0.04, 1.04], pixels);
    const { colours } = this.workspace;
    const colour = (index) => `--series: ${colours[index % colours.length]}`;
    const names = traces.state_names.slice(0, MOST_NAMED_STATES);
    const more = traces.state_names.length - names.length;
    const legend = names.flatMap((name, index) => [
      svg("tspan", { class: "key", style: colour(index), dx: index && 8 }, "━ "),
      svg("tspan", {}, name.split(".").at(-1)),
    ]);
    const paths = traces.state_names.map((_, index) =>
      line(this.#path(traces, row(traces.states, index), active, y), {
        class: "state",
        style: colour(index),
      }),
    );
    return [
      ...axes(this.x, y, "States", 20),
      this.#marks(paths),
      this.#caption(pixels[1], [...legend, more ? ` and ${more} more` : ""]),
    ];
  }

  /** A row for each parameter, darker where its precision grows faster; sweeps add up. */
  #learning({ parameters, times_ms, shares }, sweeps, top, bottom) {
    const { x } = this;
    const times = numbers(times_ms);
    const height = (bottom - top) / parameters.length;
    const count = Math.ceil((x.highPixel - x.lowPixel) / LEARNING_COLUMN_PIXELS);
    const edges = Array.from(
      { length: count + 1 },
      (_, n) => x.low + ((x.high - x.low) * n) / count,
    );
    const labelEvery = Math.ceil(8.5 / height);
    const labels = [];
    const strokes = Array(SHADES + 1).fill(""); // one path for each shade
    parameters.forEach((name, index) => {
      const reached = row(shares, index);
      const learnt = edges.map((edge) =>
        sweeps.reduce((sum, { start_ms, duration_ms }) => {
          return sum + between(times, reached, start_ms + Math.min(edge, duration_ms));
        }, 0),
      );
      const gains = learnt.slice(1).map((share, n) => share - learnt[n]);
      const [fastest, y] = [Math.max(...gains, 1e-9), top + index * height];
      if (index % labelEvery === 0) {
        const style = { class: "small", "text-anchor": "end" };
        const label = text(x.lowPixel - 6, y + height / 2, name.split(".").at(-1).slice(-7), style);
        labels.push(label);
      }
      gains.forEach((gain, n) => {
        const shade = Math.round(SHADES * Math.sqrt(Math.max(gain, 0) / fastest));
        const left = x.pixel(edges[n]).toFixed(1);
        strokes[shade] +=
          `M${left} ${(y + height / 2).toFixed(1)}H${x.pixel(edges[n + 1]).toFixed(1)}`;
      });
    });
    const cells = strokes.slice(1).map((d, n) => {
      const style = { opacity: (n + 1) / SHADES, "stroke-width": Math.max(height - 1, 0.5) };
      return svg("path", { class: "learnt", d, ...style });
    });
    return [
      box(x.lowPixel, x.highPixel, top, bottom, { class: "unusual" }),
      this.#marks(cells),
      laneTitle("Learnt", top, bottom),
      this.#caption(top, "Strong colour: where each parameter's precision grows fastest"),
      ...labels,
    ];
  }

  #caption(top, content) {
    return text(this.x.highPixel, top - GAP / 2, content, {
      class: "legend",
      "text-anchor": "end",
    });
  }

  #marks(...contents) {
    return svg("g", { class: "marks" }, clipped(this.x, this.height, ...contents));
  }
}

function between(times, values, time) {
  const next = clamp(firstAtLeast(times, time), 1, times.length - 1);
  const share = clamp((time - times[next - 1]) / (times[next] - times[next - 1]), 0, 1);
  return values[next - 1] + share * (values[next] - values[next - 1]);
}
