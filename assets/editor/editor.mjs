// Put an editor together in the page, and join it to the stores of components/editor.py.

import { commandFor, perform } from "./commands.mjs";
import { html } from "./dom.mjs";
import { downloadButtons } from "./downloads.mjs";
import { Drafts, draftsMenu, newId } from "./drafts.mjs";
import { listen } from "./gestures.mjs";
import { ResponseLanes } from "./response-lanes.mjs";
import { SegmentTable } from "./table.mjs";
import { play } from "./timeline.mjs";
import { statusLine, titleBar, toolbar } from "./toolbar.mjs";
import { VoltageLane } from "./voltage-lane.mjs";
import { Workspace } from "./workspace.mjs";

// Edits that follow each other faster than this, as from a held key, are sent as one.
const QUIET_MS = 120;

function eachSegment(protocol, change) {
  let index = 0;
  const families = protocol.families.map((family) => ({
    ...family,
    segments: family.segments.map((segment) => change(segment, index++)),
  }));
  return { ...protocol, families };
}

function withLocks({ protocol, locked }) {
  const indices = new Set(locked);
  return eachSegment(protocol, (segment, n) =>
    indices.has(n) ? { ...segment, locked: true } : segment,
  );
}

function withoutLocks(marked) {
  const locked = [];
  const protocol = eachSegment(marked, ({ locked: isLocked, ...segment }, index) => {
    if (isLocked) locked.push(index);
    return segment;
  });
  return { protocol, locked };
}

class Editor {
  id = newId();
  revision = 0;
  answered = -1;
  pinned = null;
  #lastEdit = -Infinity;
  #timer = null;

  constructor(root, setup, drafts, draft) {
    const workspace = new Workspace(draft?.protocol ?? withLocks(setup.start), setup);
    Object.assign(this, { root, workspace, drafts, ids: setup.ids });
    this.lanes = [new VoltageLane(workspace), new ResponseLanes(workspace)];
    const open = (protocol) => workspace.open(protocol);
    root.replaceChildren(
      titleBar(workspace, [
        ...(drafts ? draftsMenu(drafts, open) : []),
        ...downloadButtons(workspace, this.lanes),
      ]),
      toolbar(workspace),
      html(
        "div",
        { class: "editor-lanes" },
        this.lanes.map(({ element }) => element),
      ),
      statusLine(workspace),
    );
    const table = document.getElementById(this.ids.table);
    if (table)
      new SegmentTable(workspace, table, (text) => this.#send("pasted", { text, id: newId() }));
    this.#listen(table);

    workspace.past = draft?.past ?? [];
    workspace.emit("edit");
    this.#publish();
    const pinned = draft ? draft.pinned : setup.pinned;
    if (pinned) this.#send("pinned", pinned);
    workspace.on("edit", () => this.#edited());
  }

  /** Take a protocol from the server, as one undoable edit. */
  receive({ drawing, message, saved_as }) {
    const { workspace } = this;
    if (drawing && !workspace.attempt(() => workspace.open(withLocks(drawing)))) return;
    if (!drawing && saved_as && saved_as !== workspace.committed.name) {
      workspace.commit({ ...workspace.committed, name: saved_as });
    }
    if (saved_as) this.#nameInAddress(saved_as);
    if (message) workspace.say(message.text, message.is_refusal);
  }

  /** Show the server's answer, unless that of a later drawing is showing. */
  respond({ editor, revision, response }) {
    if (editor !== this.id || revision < this.answered) return;
    this.answered = revision;
    Object.assign(this.workspace, { response, isStale: revision < this.revision });
    this.workspace.emit("response");
  }

  /** Carry on with another editor's drawing, and pin the present one behind it. */
  takeOver(other) {
    this.#send("pinned", this.workspace.committed);
    this.workspace.open(other.workspace.committed);
  }

  pin(protocol) {
    this.pinned = protocol;
    this.workspace.pinned = protocol && play(protocol);
    this.workspace.emit("view");
    this.#keep();
  }

  #listen(table) {
    const { root, workspace, lanes } = this;
    lanes.forEach((lane, index) => {
      listen(lane, index === 0);
      new ResizeObserver(([{ contentRect }]) => {
        const { width, height } = contentRect;
        if (width > 100) lane.resize(width, height);
      }).observe(lane.element);
    });
    const keydown = (event) => {
      const command = commandFor(event);
      // In a field, only undo and redo are the editor's.
      const isInField = event.target.matches("input, select");
      if (!command || (isInField && !command.keys[0].startsWith("Ctrl+"))) return;
      event.preventDefault();
      if (isInField) event.target.blur(); // enters what was typed, for undo to take back
      perform(workspace, command, event);
      if (isInField) event.target.focus();
    };
    for (const element of [root, table]) if (element) element.onkeydown = keydown;
  }

  #edited() {
    this.revision++;
    const isHurried = performance.now() - this.#lastEdit < QUIET_MS;
    this.#lastEdit = performance.now();
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#publish(), isHurried ? QUIET_MS : 0);
    this.#nameInAddress(null);
    this.#keep();
  }

  #keep() {
    this.drafts?.keep(this.workspace, this.pinned).catch((error) => this.warnUnkept(error));
  }

  /** The address names a stored protocol only while the drawing is that protocol. */
  #nameInAddress(name) {
    if (!this.drafts) return;
    const address = new URL(location);
    for (const key of ["protocol", "saved", "rival"]) address.searchParams.delete(key);
    if (name) address.searchParams.set("protocol", name);
    if (address.href !== location.href) history.replaceState(history.state, "", address);
  }

  warnUnkept(error) {
    this.workspace.say(
      `This browser keeps no drafts (${error.name}), so save before you leave.`,
      true,
    );
  }

  #publish() {
    const { id: editor, revision, workspace } = this;
    this.#send("drawing", { ...withoutLocks(workspace.committed), editor, revision });
  }

  #send(store, data) {
    if (this.root.isConnected) window.dash_clientside.set_props(this.ids[store], { data });
  }
}

let latest = null; // the editor of the page that the user has come from

async function build(root, setup) {
  let drafts, draft, failure;
  try {
    drafts = setup.keeps_drafts ? await Drafts.open() : null;
    draft = await drafts?.toResume(setup.is_linked);
    await drafts?.dropOldest();
  } catch (error) {
    failure = error;
  }
  const editor = new Editor(root, setup, drafts, draft);
  const showsRival = !draft && new URLSearchParams(location.search).has("rival");
  if (showsRival && latest) editor.takeOver(latest);
  if (failure) editor.warnUnkept(failure);
  return (root.editor = latest = editor);
}

const editors = new WeakMap();

/** The editor of a layout, built on first use. Dash may call before its element is in the page. */
export async function editorOf(setup) {
  for (let tries = 0; !document.getElementById(setup.ids.root); tries++) {
    if (tries > 200) return null; // the user has left the page
    await new Promise((resolve) => setTimeout(resolve, 25));
  }
  const root = document.getElementById(setup.ids.root);
  if (editors.get(root)?.visit !== setup.visit) {
    editors.set(root, { visit: setup.visit, editor: build(root, setup) });
  }
  return editors.get(root).editor;
}
