// Beside the table: the settings of the protocol and its family, and the selected segment's shape.

import { parseSwept, sweptText } from "./cells.mjs";
import { button, html } from "./dom.mjs";
import { requireUnlocked, withSweeps } from "./edits.mjs";
import { parseNumber, shown, tidy } from "./values.mjs";

/** An input that shows `read()` and commits the protocol that `write(text)` returns. */
function field(workspace, attributes, read, write) {
  const input = html("input", {
    autocomplete: "off",
    ...attributes,
    change() {
      workspace.attempt(() => workspace.commit(write(input.value)));
      input.refresh();
    },
  });
  input.refresh = () => (input.value = read() ?? "");
  return input;
}

const labelled = (title, input) => html("label", { class: "editor-field" }, title, input);

function familyFields(workspace) {
  const holding = field(
    workspace,
    {},
    () => workspace.protocol.holding_mV,
    (text) => ({ ...workspace.committed, holding_mV: parseNumber(text) }),
  );
  const sweeps = field(
    workspace,
    {},
    () => workspace.family.sweeps,
    (text) =>
      workspace.withFamily(withSweeps(workspace.family, parseNumber(text), workspace.limits)),
  );
  const interval = field(
    workspace,
    { placeholder: "none", title: "From the start of one sweep to the start of the next" },
    () => workspace.family.interval_ms,
    (text) => workspace.withFamily({ interval_ms: text.trim() ? parseNumber(text) : null }),
  );
  const remove = button("Delete this family", () => {
    const { committed, familyIndex } = workspace;
    workspace.attempt(() => {
      workspace.parts.forEach(requireUnlocked);
      workspace.commit({ ...committed, families: committed.families.toSpliced(familyIndex, 1) });
    });
  });
  workspace.on("edit view", () => (remove.hidden = workspace.played.length < 2));
  return [
    labelled("Holding (mV)", holding),
    labelled("Sweeps", sweeps),
    labelled("Interval (ms)", interval),
    remove,
  ];
}

/** Segments that hold a list of rows of numbers, and how to get them out and in. */
const LISTS = {
  sines: {
    item: "wave",
    titles: ["Amplitude (mV)", "Frequency (Hz)", "Phase (rad)"],
    rows: ({ waves }) =>
      waves.map((wave) => [wave.amplitude_mV, wave.frequency_Hz, wave.phase_rad]),
    fields: (rows) => ({
      waves: rows.map(([amplitude_mV, frequency_Hz, phase_rad]) => ({
        amplitude_mV,
        frequency_Hz,
        phase_rad,
      })),
    }),
    next: (rows) => [10, tidy(3 * (rows.at(-1)?.[1] ?? 1)), 0],
  },
  polyline: {
    item: "landmark",
    titles: ["Time (ms)", "Voltage (mV)"],
    rows: (segment) => segment.times_ms.map((time, index) => [time, segment.voltages_mV[index]]),
    fields: (rows) => ({
      times_ms: rows.map((row) => row[0]),
      voltages_mV: rows.map((row) => row[1]),
    }),
    next: (rows) => [tidy(rows.at(-1)[0] + 10), rows.at(-1)[1]],
  },
};

function changed(workspace, fields) {
  requireUnlocked(workspace.part);
  return workspace.spliced(workspace.selected, 1, { ...workspace.part.segment, ...fields });
}

function listFields(workspace, { item, titles, rows, fields, next }) {
  const now = () => rows(workspace.part.segment);
  const withRows = (list) => changed(workspace, fields(list));
  const commit = (edit) => () => workspace.attempt(() => workspace.commit(withRows(edit(now()))));
  const cell = (row, column) =>
    field(
      workspace,
      { "aria-label": `${titles[column]} of ${item} ${row + 1}` },
      () => shown(now()[row][column], 8).replace("−", "-"),
      (text) => withRows(now().with(row, now()[row].with(column, parseNumber(text)))),
    );
  const cells = now().flatMap((values, row) => [
    ...values.map((_, column) => cell(row, column)),
    button(
      `Remove ${item} ${row + 1}`,
      commit((list) => list.toSpliced(row, 1)),
      "×",
    ),
  ]);
  const headings = [...titles, ""].map((title) => html("span", {}, title));
  return [
    html("div", { class: "editor-list", style: `--columns: ${titles.length}` }, headings, cells),
    button(
      `Add a ${item}`,
      commit((list) => [...list, next(list)]),
    ),
  ];
}

function rampFields(workspace) {
  const start = () => workspace.part.segment.start_mV;
  const input = field(
    workspace,
    { placeholder: "previous" },
    () => sweptText(start()),
    (text) => {
      const start_mV = text.trim() ? parseSwept(text, start(), workspace.family.sweeps) : null;
      return changed(workspace, { start_mV });
    },
  );
  return [labelled("Ramp from (mV)", input)];
}

export function inspector(workspace) {
  const shape = html("div", { class: "editor-shape" });
  const element = html("div", { class: "editor-inspector" }, familyFields(workspace), shape);
  let built = null;
  workspace.on("edit select", () => {
    const { segment } = workspace.part;
    const list = LISTS[segment.type];
    // Inputs are rebuilt only when their number changes, so that tabbing through them works.
    const layout = `${segment.type} ${list?.rows(segment).length}`;
    if (layout !== built) {
      built = layout;
      if (list) shape.replaceChildren(...listFields(workspace, list));
      else shape.replaceChildren(...(segment.type === "ramp" ? rampFields(workspace) : []));
    }
    element.querySelectorAll("input").forEach((input) => input.refresh());
  });
  return element;
}
