// Scales, axes and lines for the lanes, which all share one time axis.

import { svg } from "./dom.mjs";
import { shown } from "./values.mjs";

export const MARGIN = { left: 58, right: 10 };

export function scale([low, high], [lowPixel, highPixel]) {
  const perUnit = (highPixel - lowPixel) / (high - low);
  return {
    low,
    high,
    lowPixel,
    highPixel,
    perUnit,
    pixel: (value) => lowPixel + (value - low) * perUnit,
    value: (pixel) => low + (pixel - lowPixel) / perUnit,
  };
}

export const timeScale = ({ from, to }, width) =>
  scale([from, to], [MARGIN.left, width - MARGIN.right]);

/** The smallest of 1, 2, 5, 10, 20… times a power of ten that is at least `size`. */
export function roundStep(size) {
  const power = 10 ** Math.floor(Math.log10(size));
  return power * [1, 2, 5, 10].find((multiple) => multiple * power >= size * (1 - 1e-9));
}

export function ticks({ low, high, perUnit }, leastPixels) {
  const step = roundStep(leastPixels / Math.abs(perUnit));
  const first = Math.ceil(low / step - 1e-9);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, n) => (first + n) * step);
}

const TIME_TICK_PIXELS = 56;

/**
 * The path through the points that `walk` hands to its visitor, in rising time. It keeps only the
 * extremes in each pixel column, so that a million samples cost no more to paint than a thousand.
 */
export function pathOf(x, y, walk) {
  const points = [];
  let [column, left, first, low, high, last] = [NaN];
  const flush = () => {
    const rows = low === high ? [first] : [first, low, high, last];
    rows.forEach((row, n) => {
      if (row !== rows[n - 1]) points.push(`${left.toFixed(1)} ${y.pixel(row).toFixed(1)}`);
    });
  };
  walk((time, value) => {
    const pixel = x.pixel(time);
    if (Math.floor(pixel) !== column) {
      if (!Number.isNaN(column)) flush();
      column = Math.floor(pixel);
      left = pixel;
      first = low = high = value;
    }
    low = Math.min(low, value);
    high = Math.max(high, value);
    last = value;
  });
  if (!Number.isNaN(column)) flush();
  return points;
}

export const line = (points, attributes) =>
  points.length > 0 && svg("path", { d: `M${points.join("L")}`, ...attributes });

export const text = (x, y, content, attributes = {}) =>
  svg("text", { x, y, "dominant-baseline": "central", ...attributes }, content);

export function laneTitle(title, top, bottom) {
  const transform = `translate(9 ${(top + bottom) / 2}) rotate(-90)`;
  return text(0, 0, title, { class: "title", "text-anchor": "middle", transform });
}

/** Short enough to clear the lane's title, whatever the unit of the current. */
function tickLabel(value) {
  const plain = shown(value, 4);
  if (plain.replace("−", "").length < 5) return plain;
  return Number(value.toPrecision(3)).toExponential().replace("+", "").replaceAll("-", "−");
}

/** A lane's grid, tick labels and title. */
export function axes(x, y, title, tickPixels = 22) {
  const values = ticks(y, tickPixels);
  const across = values.map((value) => `M${x.lowPixel} ${crisp(y.pixel(value))}H${x.highPixel}`);
  const down = ticks(x, TIME_TICK_PIXELS).map(
    (time) => `M${crisp(x.pixel(time))} ${y.lowPixel}V${y.highPixel}`,
  );
  return [
    svg("path", { class: "grid", d: [...across, ...down].join("") }),
    ...values.map((value) =>
      text(x.lowPixel - 6, y.pixel(value), tickLabel(value), { "text-anchor": "end" }),
    ),
    laneTitle(title, y.highPixel, y.lowPixel),
  ];
}

export function timeAxis(x, top, title) {
  const [unit, ms] = x.high - x.low > 3000 ? ["s", 1000] : ["ms", 1];
  const centred = { "text-anchor": "middle" };
  return [
    ...ticks(x, TIME_TICK_PIXELS).map((time) =>
      text(x.pixel(time), top + 9, shown(time / ms, 9), centred),
    ),
    text((x.lowPixel + x.highPixel) / 2, top + 23, `${title} (${unit})`, {
      class: "title",
      ...centred,
    }),
  ];
}

/** Contents cut off at the ends of the time axis, in the coordinates of the whole lane. */
export function clipped(x, height, ...contents) {
  const width = x.highPixel - x.lowPixel;
  const viewBox = `${x.lowPixel} 0 ${width} ${height}`;
  return svg("svg", { x: x.lowPixel, width, height, viewBox }, ...contents);
}

export const box = (left, right, top, bottom, attributes) =>
  svg("rect", { x: left, y: top, width: right - left, height: bottom - top, ...attributes });

const crisp = (pixel) => Math.round(pixel) + 0.5;
