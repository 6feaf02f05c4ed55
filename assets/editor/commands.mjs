// What the toolbar's buttons and the keyboard do. A command with an icon gets a button.

import {
  halves,
  levelOf,
  moved,
  requireUnlocked,
  step,
  withDuration,
  withLevel,
} from "./edits.mjs";
import { clamp, snap, tidy } from "./values.mjs";

export function split(workspace, { index, duration }, elapsed) {
  const onGrid = snap(elapsed, workspace.grid.ms);
  const pair = halves(workspace.sweeps, index, onGrid > 0 && onGrid < duration ? onGrid : elapsed);
  workspace.commit(workspace.spliced(index, 1, ...pair), { selected: index + 1 });
}

function splitInHalf(workspace) {
  const shortest = Math.min(...workspace.sweeps.map((s) => s.parts[workspace.selected].duration));
  split(workspace, { ...workspace.part, duration: shortest }, shortest / 2);
}

function insert(workspace, segment) {
  const selected = workspace.selected + 1;
  workspace.commit(workspace.spliced(selected, 0, segment), { selected });
  workspace.reveal();
}

/** A step wide enough to take hold of, at a level apart from its neighbour's. */
function add(workspace) {
  const { view, grid, part } = workspace;
  const duration = Math.max(snap((view.to - view.from) / 16, grid.ms), grid.ms);
  const level = snap(levelOf(part), grid.mV);
  insert(workspace, step(duration, level + (level > -30 ? -40 : 40)));
}

function remove(workspace) {
  requireUnlocked(workspace.part);
  workspace.commit(workspace.spliced(workspace.selected, 1));
}

export function toggleLock(workspace, { segment, index } = workspace.part) {
  workspace.commit(workspace.spliced(index, 1, { ...segment, locked: !segment.locked }));
}

const shift = (by) => (workspace) => {
  requireUnlocked(workspace.part);
  const { family, selected } = workspace;
  const segments = moved(family.segments, selected, selected + by);
  workspace.commit(workspace.withFamily({ segments }), { selected: selected + by });
  workspace.reveal();
};

const choose = (by) => (workspace) => {
  workspace.select(workspace.selected + by);
  workspace.reveal();
};

const nudge = (quantity, by) => (workspace, event) => {
  const { part, grid } = workspace;
  const duration = tidy(part.duration + by * grid.ms);
  const segment =
    quantity === "level"
      ? withLevel(part, tidy(levelOf(part) + by * grid.mV))
      : withDuration(part, duration > 0 ? duration : part.duration);
  // Each press is an edit of its own, and its repeats while held join it.
  if (!event.repeat) workspace.heldSince = event.timeStamp;
  workspace.commit(workspace.spliced(part.index, 1, segment), { run: workspace.heldSince });
};

const zoom = (factor) => (workspace) => {
  const { part, view } = workspace;
  workspace.zoom(factor, clamp((part.start + part.end) / 2, view.from, view.to));
};

const useTool = (tool) => ({
  run(workspace) {
    workspace.tool = tool;
    workspace.emit("view");
  },
  pressed: (workspace) => workspace.tool === tool,
});

const turnSweep = (by) => ({
  run: (workspace) => workspace.showSweep(workspace.familyIndex, workspace.sweep + by),
  enabled: ({ sweeps, sweep }) => sweep + by in sweeps,
});

const LENS = "M11.5 7a4.5 4.5 0 1 1-9 0 4.5 4.5 0 0 1 9 0zM10.3 10.3 14 14";

export const TOOLBAR = [
  [
    { label: "Drag", keys: ["V"], icon: "M4 2l8.5 7-4 .6L6.5 13.5z", ...useTool("drag") },
    {
      label: "Sketch",
      keys: ["F"],
      icon: "M2.5 13.5l.8-3.3L11 2.5 13.5 5l-7.7 7.7zM9.5 4 12 6.5",
      ...useTool("sketch"),
    },
  ],
  [
    { label: "Add a step", keys: ["A"], icon: "M8 3v10M3 8h10", run: add },
    {
      label: "Split",
      keys: ["S"],
      icon: "M8 2v12M5.5 5H2v6h3.5M10.5 5H14v6h-3.5",
      run: splitInHalf,
    },
    {
      label: "Duplicate",
      keys: ["D"],
      icon: "M6 6h7.5v7.5H6zM3.5 10h-1V2.5H10v1",
      run: (workspace) => insert(workspace, { ...workspace.part.segment, locked: false }),
    },
    {
      label: "Move earlier",
      keys: ["["],
      icon: "M13 8H3M7 4 3 8l4 4",
      run: shift(-1),
      enabled: ({ selected }) => selected > 0,
    },
    {
      label: "Move later",
      keys: ["]"],
      icon: "M3 8h10M9 4l4 4-4 4",
      run: shift(1),
      enabled: ({ selected, parts }) => selected < parts.length - 1,
    },
    {
      label: "Lock",
      keys: ["L"],
      icon: "M3.5 7h9v6.5h-9zM5.5 7V5a2.5 2.5 0 0 1 5 0v2",
      run: (workspace) => toggleLock(workspace),
      pressed: ({ part }) => Boolean(part.segment.locked),
    },
    {
      label: "Delete",
      keys: ["Delete", "Backspace"],
      icon: "M2.5 4.5h11M6 4.5v-2h4v2M4 4.5l.6 9h6.8l.6-9",
      run: remove,
      enabled: ({ parts }) => parts.length > 1,
    },
  ],
  [
    {
      label: "Undo",
      keys: ["Ctrl+Z"],
      icon: "M6 3 2.5 6.5 6 10M2.5 6.5H10a3.25 3.25 0 0 1 0 6.5H8",
      run: (workspace) => workspace.undo(),
      enabled: ({ past }) => past.length > 0,
    },
    {
      label: "Redo",
      keys: ["Ctrl+Y", "Ctrl+Shift+Z"],
      icon: "M10 3l3.5 3.5L10 10M13.5 6.5H6A3.25 3.25 0 0 0 6 13h2",
      run: (workspace) => workspace.redo(),
      enabled: ({ future }) => future.length > 0,
    },
  ],
  [
    { label: "Zoom in", keys: ["+", "="], icon: `${LENS}M5 7h4M7 5v4`, run: zoom(1.6) },
    { label: "Zoom out", keys: ["-"], icon: `${LENS}M5 7h4`, run: zoom(1 / 1.6) },
    {
      label: "Show all",
      keys: ["0"],
      icon: "M2 3v10M14 3v10M4.5 8h7M6.5 6l-2 2 2 2M9.5 6l2 2-2 2",
      run: (workspace) => workspace.fit(),
    },
  ],
];

export const SWEEP_TURNS = [
  { label: "Previous sweep", keys: ["PageUp"], icon: "M10 4 6 8l4 4", ...turnSweep(-1) },
  { label: "Next sweep", keys: ["PageDown"], icon: "M6 4l4 4-4 4", ...turnSweep(1) },
];

const COMMANDS = [
  ...TOOLBAR.flat(),
  ...SWEEP_TURNS,
  { keys: ["ArrowLeft"], run: choose(-1) },
  { keys: ["ArrowRight"], run: choose(1) },
  { keys: ["Home"], run: choose(-Infinity) },
  { keys: ["End"], run: choose(Infinity) },
  { keys: ["ArrowUp"], run: nudge("level", 1) },
  { keys: ["ArrowDown"], run: nudge("level", -1) },
  { keys: ["Shift+ArrowLeft"], run: nudge("duration", -1) },
  { keys: ["Shift+ArrowRight"], run: nudge("duration", 1) },
];

export function perform(workspace, command, event) {
  if (command.enabled?.(workspace) ?? true) workspace.attempt(() => command.run(workspace, event));
}

export function commandFor(event) {
  const key = event.key.length === 1 ? event.key.toUpperCase() : event.key;
  // Shift, Alt and AltGr are how some keyboards reach symbols such as + and [.
  const isSymbol = /^[^A-Z]$/.test(key);
  if (event.altKey && !isSymbol) return undefined;
  const control = (event.ctrlKey || event.metaKey) && !event.altKey;
  const name = `${control ? "Ctrl+" : ""}${event.shiftKey && !isSymbol ? "Shift+" : ""}${key}`;
  return COMMANDS.find(({ keys }) => keys.includes(name));
}
