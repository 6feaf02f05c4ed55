// The table of segments. It edits the same workspace as the drawing.

import { areNumbers, columnsOf, filled, pastedRows } from "./cells.mjs";
import { toggleLock } from "./commands.mjs";
import { button, html } from "./dom.mjs";
import { reshaped } from "./edits.mjs";
import { inspector } from "./inspector.mjs";
import { shown } from "./values.mjs";

const PAGE_ROWS = 100;
const TYPES = { step: "Step", ramp: "Ramp", sines: "Sum of sines", polyline: "Action potential" };

class Row {
  constructor(table, index, columns) {
    const { workspace } = table;
    const label = (what) => ({ "aria-label": `${what} of segment ${index + 1}` });
    const edit = (action) => () => {
      workspace.attempt(() => action(workspace.parts[index]));
      this.update(workspace.parts[index], true);
    };
    this.columns = columns;
    this.type = html("select", {
      ...label("Shape"),
      change: edit((part) => {
        const segment = reshaped(part, this.type.value, workspace.shapes);
        workspace.commit(workspace.spliced(index, 1, segment));
      }),
    });
    this.cells = columns.map(({ title }, column) =>
      html("input", {
        ...label(title),
        autocomplete: "off",
        change: edit(() => table.enter(index, column, [[this.cells[column].value]])),
        paste: (event) => table.paste(event, index, column),
        keydown: (event) => table.walk(event, index, column),
        focus: ({ target }) => target.select(),
      }),
    );
    this.start = html("td", { class: "editor-start" });
    this.lock = html("input", {
      ...label("Lock"),
      type: "checkbox",
      change: edit((part) => toggleLock(workspace, part)),
    });
    const focusin = () => {
      if (workspace.selected !== index) workspace.select(index);
      workspace.reveal();
    };
    this.element = html(
      "tr",
      { focusin },
      html("th", { scope: "row" }, String(index + 1)),
      [this.type, ...this.cells].map((control) => html("td", {}, control)),
      this.start,
      html("td", {}, this.lock),
    );
  }

  update(part, force = false) {
    const { segment } = part;
    if (part.start !== this.part?.start) this.start.textContent = shown(part.start, 9);
    if (force || segment !== this.part?.segment) {
      const types = segment.type in TYPES ? TYPES : { samples: "Samples", ...TYPES };
      this.type.replaceChildren(
        ...Object.entries(types).map(([type, name]) => new Option(name, type)),
      );
      this.type.value = segment.type;
      this.lock.checked = Boolean(segment.locked);
      this.cells.forEach((cell, column) => (cell.value = this.columns[column].text(part)));
    }
    this.part = part;
  }
}

export class SegmentTable {
  rows = [];
  #head = html("tr");
  #body = html("tbody");
  #pager = html("div", { class: "editor-pager" });

  /** `readTable(text)` is given a paste that is more than bare numbers. */
  constructor(workspace, element, readTable) {
    Object.assign(this, { workspace, readTable });
    const table = html(
      "table",
      { "aria-label": "Segments" },
      html("thead", {}, this.#head),
      this.#body,
    );
    this.scroller = html("div", { class: "editor-rows" }, table, this.#pager);
    element.replaceChildren(this.scroller, inspector(workspace));
    workspace.on("edit select", () => this.update());
  }

  update() {
    const { family, parts, selected } = this.workspace;
    const columns = columnsOf(family);
    const first = selected - (selected % PAGE_ROWS);
    const shownParts = parts.slice(first, first + PAGE_ROWS);
    if (first !== this.first || columns.length !== this.columnCount) {
      Object.assign(this, { first, columnCount: columns.length });
      this.#keepRows(0);
      const titles = ["#", "Shape", ...columns.map(({ title }) => title), "Start (ms)", "Lock"];
      this.#head.replaceChildren(...titles.map((title) => html("th", { scope: "col" }, title)));
    }
    this.#keepRows(shownParts.length);
    shownParts.forEach((part, place) => {
      if (!this.rows[place]) {
        this.rows[place] = new Row(this, part.index, columns);
        this.#body.append(this.rows[place].element);
      }
      this.rows[place].update(part);
      this.rows[place].element.classList.toggle("selected", part.index === selected);
    });
    const turn = (label, index) =>
      index in parts && button(label, () => this.workspace.select(index));
    const turns = [turn("Earlier segments", first - 1), turn("Later segments", first + PAGE_ROWS)];
    this.#pager.replaceChildren(...turns.filter(Boolean));
    if (selected !== this.scrolledTo) requestAnimationFrame(() => this.#scrollToSelected());
    this.scrolledTo = selected;
  }

  enter(row, column, rows) {
    const { workspace } = this;
    workspace.commit(workspace.withFamily({ segments: filled(workspace, row, column, rows) }));
  }

  paste(event, row, column) {
    const text = event.clipboardData.getData("text/plain");
    const rows = pastedRows(text);
    if (rows.flat().length < 2) return;
    event.preventDefault();
    if (areNumbers(rows)) this.workspace.attempt(() => this.enter(row, column, rows));
    else this.readTable(text);
  }

  /** Enter and the arrows move between rows, as in a spreadsheet. */
  walk(event, row, column) {
    const by = { ArrowUp: -1, ArrowDown: 1, Enter: event.shiftKey ? -1 : 1 }[event.key];
    if (!by) return;
    event.preventDefault();
    event.target.blur();
    const next = row + by in this.workspace.parts ? row + by : row;
    // Focusing the row would select it too, but would wipe the reason for a refusal.
    this.workspace.selected = next;
    this.workspace.emit("select");
    this.rows[next - this.first].cells[column].focus();
  }

  #keepRows(count) {
    this.rows.splice(count).forEach(({ element }) => element.remove());
  }

  // `scrollIntoView` would scroll the page as well, and move the drawing under the pointer.
  #scrollToSelected() {
    const { scroller } = this;
    const { offsetTop: top, offsetHeight: height } = this.#body.querySelector(".selected");
    const lowest = top + height - scroller.clientHeight;
    scroller.scrollTop = Math.min(Math.max(scroller.scrollTop, lowest), top - 1.2 * height);
  }
}
