// The lanes as a picture, and their numbers as a table.

import { button, html, svg } from "./dom.mjs";
import { row } from "./response-lanes.mjs";
import { Refusal, numbers } from "./values.mjs";

const PAINT = ["fill", "fill-opacity", "stroke", "stroke-width", "stroke-dasharray", "opacity"];
const LETTERING = ["font-size", "font-weight", "paint-order"];
const PNG_SCALE = 3;
const FONT = "Helvetica, Arial, sans-serif";
const EDITING_MARKS = ".selection, .handle, .command.selected, .tab, .tab-label, .padlock";

function save(blob, name) {
  const href = URL.createObjectURL(blob);
  html("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** A copy of a lane in the light theme, with its own styles, since a file has no style sheet. */
function selfStyled({ element }) {
  const copy = element.cloneNode(true);
  copy.querySelectorAll(EDITING_MARKS).forEach((mark) => mark.remove());
  const paper = html("div", { class: "editor-lanes on-paper" }, copy);
  document.body.append(paper);
  const styles = Array.from(copy.querySelectorAll("*"), (mark) => {
    const style = getComputedStyle(mark);
    const names = mark.tagName === "text" ? [...PAINT, ...LETTERING] : PAINT;
    return [mark, names.map((name) => [name, style.getPropertyValue(name)])];
  });
  paper.remove();
  for (const [mark, pairs] of styles) pairs.forEach((pair) => mark.setAttribute(...pair));
  return [...copy.children];
}

function picture([upper, lower]) {
  const [width, height] = [upper.width, upper.height + lower.height];
  const pinned = upper.element.querySelector(".pinned");
  const key = { x: upper.x.highPixel, y: 12, "text-anchor": "end", "font-size": 10 };
  const whole = svg(
    "svg",
    { width, height, viewBox: `0 0 ${width} ${height}`, "font-family": FONT },
    svg("rect", { width, height, fill: "#fff" }),
    selfStyled(upper),
    pinned && svg("text", key, "Dashed: the pinned protocol"),
    svg("g", { transform: `translate(0 ${upper.height})` }, selfStyled(lower)),
  );
  return new XMLSerializer().serializeToString(whole);
}

async function raster(markup) {
  const image = html("img", { src: `data:image/svg+xml,${encodeURIComponent(markup)}` });
  await image.decode();
  const canvas = new OffscreenCanvas(image.width * PNG_SCALE, image.height * PNG_SCALE);
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  return canvas.convertToBlob();
}

function table({ traces }) {
  const band = traces.current_band ? ["current_5th_percentile", "current_95th_percentile"] : [];
  const columns = [
    ["time_ms", numbers(traces.times_ms)],
    ["voltage_mV", numbers(traces.voltage_mV)],
    [`current_${traces.current_unit}`, numbers(traces.current)],
    ...band.map((title, side) => [title, row(traces.current_band, side)]),
    ...traces.state_names.map((name, index) => [name, row(traces.states, index)]),
  ];
  const lines = Array.from(columns[0][1], (_, index) => columns.map(([, values]) => values[index]));
  const titles = columns.map(([title]) => `"${title.replaceAll('"', '""')}"`);
  return [titles, ...lines].map((cells) => `${cells.join(",")}\n`).join("");
}

export function downloadButtons(workspace, lanes) {
  const makers = {
    CSV: () => new Blob([table(workspace.response)], { type: "text/csv" }),
    SVG: () => new Blob([picture(lanes)], { type: "image/svg+xml" }),
    PNG: () => raster(picture(lanes)),
  };
  return Object.entries(makers).map(([format, make]) => {
    const download = () => {
      if (workspace.isStale || !workspace.response) {
        throw new Refusal("The current of this drawing has not been computed yet.");
      }
      const name = `${workspace.protocol.name}-response.${format.toLowerCase()}`;
      Promise.resolve(make()).then((blob) => save(blob, name));
    };
    const label = `Download the traces as ${format}`;
    return button(label, () => workspace.attempt(download), format, label);
  });
}
