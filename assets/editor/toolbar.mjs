// The bars around the lanes: the name, the tools, and a line that says what is selected.

import { SWEEP_TURNS, TOOLBAR, perform } from "./commands.mjs";
import { button, html, icon, write } from "./dom.mjs";
import { shown, shownTime } from "./values.mjs";
import { describe } from "./voltage-lane.mjs";

const GRIDS = [
  null,
  { mV: 10, ms: 100 },
  { mV: 5, ms: 10 },
  { mV: 1, ms: 1 },
  { mV: 0.1, ms: 0.1 },
];
const HINTS = {
  drag: "Drag a level, an edge or a numbered tab. Double-click to split.",
  sketch: "Draw over the protocol: level strokes become steps, and slopes ramps.",
};

function commandButton(workspace, command) {
  const { label, keys, pressed, enabled } = command;
  const click = (event) => perform(workspace, command, event);
  const element = button(label, click, icon(command.icon), `${label} (${keys[0]})`);
  workspace.on("edit view select", () => {
    // Unlike `disabled`, this keeps the focus, and so the shortcuts, after the last undo.
    if (enabled) element.setAttribute("aria-disabled", !enabled(workspace));
    if (pressed) element.setAttribute("aria-pressed", pressed(workspace));
  });
  return element;
}

const group = (...children) => html("div", { class: "editor-group" }, ...children);

export function titleBar(workspace, downloads) {
  const name = html("input", {
    class: "editor-name",
    "aria-label": "Protocol name",
    maxlength: 120,
    change() {
      if (name.value.trim()) workspace.commit({ ...workspace.committed, name: name.value.trim() });
      else name.value = workspace.protocol.name;
    },
  });
  const summary = html("span", { class: "editor-summary" });
  const families = html("select", {
    "aria-label": "Family of sweeps",
    change: () => workspace.showSweep(families.selectedIndex, 0),
  });
  const sweep = html("span");
  const [previous, next] = SWEEP_TURNS.map((command) => commandButton(workspace, command));
  const sweeps = group(previous, sweep, next);

  workspace.on("edit", () => {
    name.value = workspace.protocol.name;
    name.title = workspace.protocol.note;
  });
  workspace.on("edit preview view", () => {
    const { played, parts } = workspace;
    const total = played.flat().reduce((sum, { duration }) => sum + duration, 0);
    write(summary, `${parts.length} segment${parts.length > 1 ? "s" : ""} · ${shownTime(total)}`);
  });
  workspace.on("edit view", () => {
    const { played, familyIndex, family } = workspace;
    families.replaceChildren(...played.map((_, index) => new Option(`Family ${index + 1}`)));
    Object.assign(families, { selectedIndex: familyIndex, hidden: played.length < 2 });
    sweep.textContent = `Sweep ${workspace.sweep + 1} of ${family.sweeps}`;
    sweeps.hidden = family.sweeps < 2;
  });
  return html("div", { class: "editor-bar" }, name, summary, families, sweeps, group(downloads));
}

export function toolbar(workspace) {
  const grids = html("select", {
    "aria-label": "Snap to a grid",
    title: "Hold Alt while dragging to leave the grid",
    change() {
      workspace.chosenGrid = GRIDS[grids.selectedIndex];
      workspace.emit("view");
    },
  });
  const spacing = ({ mV, ms }) => `${mV} mV, ${shown(ms)} ms`;
  grids.append(...GRIDS.map((grid) => new Option(grid ? `Grid: ${spacing(grid)}` : "")));
  workspace.on("edit view", () => {
    const automatic = workspace.chosenGrid ? "follows the zoom" : spacing(workspace.grid);
    grids.options[0].text = `Auto grid: ${automatic}`;
  });
  return html(
    "div",
    { class: "editor-bar editor-tools", role: "group", "aria-label": "Drawing tools" },
    TOOLBAR.map((commands) => group(commands.map((command) => commandButton(workspace, command)))),
    grids,
  );
}

export function statusLine(workspace) {
  const selection = html("strong");
  const message = html("span");
  workspace.on("edit preview select view message", () => {
    const { part, tool } = workspace;
    const { text, isRefusal } = workspace.message;
    write(selection, `Segment ${part.index + 1}: ${describe(part)}`);
    write(message, text || HINTS[tool]);
    message.classList.toggle("editor-refusal", isRefusal);
  });
  return html("div", { class: "editor-status", role: "status" }, selection, message);
}
