// The table's columns: how each shows a segment, and what typing or pasting in it does.

import { levelOf, requireUnlocked, step, withDuration, withLevel } from "./edits.mjs";
import { durationOf } from "./timeline.mjs";
import { Refusal, isIncrement, parseNumber, tidy } from "./values.mjs";

export const sweptText = (value) =>
  Array.isArray(value) ? value.join("; ") : String(value?.first ?? value ?? "");

/** A number, which keeps the old increment, or one number for each sweep. */
export function parseSwept(text, old, sweeps) {
  const values = text.split(";").map(parseNumber);
  if (values.length === 1) return isIncrement(old) ? { ...old, first: values[0] } : values[0];
  if (values.length === sweeps) return values;
  throw new Refusal(`That lists ${values.length} values for ${sweeps} sweeps.`);
}

const quantity = (title, field, ofWaveform, reshape) => ({
  title,
  text: (part) => sweptText(part.segment[field] ?? tidy(ofWaveform(part))),
  edited(part, text, sweeps) {
    if (!(field in part.segment)) return reshape(part, parseNumber(text));
    return { ...part.segment, [field]: parseSwept(text, part.segment[field], sweeps) };
  },
});

const increment = (title, field) => ({
  title,
  isIncrement: true,
  text: ({ segment }) => String(segment[field]?.step ?? ""),
  edited({ segment }, text) {
    const change = text.trim() ? parseNumber(text) : 0;
    if (!(field in segment)) {
      if (change) throw new Refusal("A waveform is the same in every sweep.");
      return segment;
    }
    const first = segment[field].first ?? [segment[field]].flat()[0];
    if (!change && Array.isArray(segment[field])) return segment;
    return { ...segment, [field]: change ? { first, step: change } : first };
  },
});

const COLUMNS = [
  quantity("Level (mV)", "level_mV", levelOf, withLevel),
  quantity("Duration (ms)", "duration_ms", (part) => part.duration, withDuration),
  increment("Δ level (mV)", "level_mV"),
  increment("Δ duration (ms)", "duration_ms"),
];

export const columnsOf = ({ sweeps }) => COLUMNS.filter((c) => sweeps > 1 || !c.isIncrement);

/** The cells of text copied from a spreadsheet, without its empty rows. */
export const pastedRows = (text) =>
  text
    .split(/\r\n?|\n/)
    .filter((line) => line.trim())
    .map((line) => line.trimEnd().split("\t"));

/** Whether the cells are bare numbers, rather than a table whose headings must be read. */
export const areNumbers = (rows) =>
  rows.flat().every((cell) => /^\s*[-−–+]?[\d.,]*(e[-+]?\d+)?\s*$/i.test(cell));

/** The family's segments with `rows` of text entered from a cell on. Rows past the end add steps. */
export function filled({ family, parts }, firstRow, firstColumn, rows) {
  const columns = columnsOf(family).slice(firstColumn);
  const segments = [...family.segments];
  rows.forEach((cells, offset) => {
    const index = firstRow + offset;
    if (cells.length > columns.length) {
      const titles = columns.map(({ title }) => title).join(", ");
      throw new Refusal(`The paste has ${cells.length} columns, but there is room for: ${titles}.`);
    }
    if (index >= parts.length && (firstColumn > 0 || cells.length < 2)) {
      throw new Refusal(`Row ${offset + 1} would add a step, which needs a level and a duration.`);
    }
    let segment = segments[index] ?? step(0, 0);
    requireUnlocked({ segment, index });
    cells.forEach((text, column) => {
      const part = { sweep: 0, ...parts[index], segment, duration: durationOf(segment, 0) };
      segment = columns[column].edited(part, text, family.sweeps);
    });
    segments[index] = segment;
  });
  return segments;
}
