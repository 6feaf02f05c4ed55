// Each edit is kept in the browser's database, so that a reload or a closed tab loses none.

import { button, html } from "./dom.mjs";

const STORE = "drafts";
const MOST_DRAFTS = 30;
const UNDO_DEPTH = 30;

const settled = (request) =>
  new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });

export const newId = () => crypto.getRandomValues(new Uint32Array(3)).join("-");

/** A draft belongs to one entry in a tab's history, so two tabs never write over each other. */
export class Drafts {
  static async open() {
    const request = indexedDB.open("ionsight", 1);
    request.onupgradeneeded = () =>
      request.result.createObjectStore(STORE, { keyPath: "id" }).createIndex("time", "time");
    return Object.assign(new Drafts(), { database: await settled(request) });
  }

  id = history.state?.draft ?? newId();

  #store(mode = "readonly") {
    return this.database.transaction(STORE, mode).objectStore(STORE);
  }

  /** This tab's own draft; failing that, unless a link names a protocol, the newest of any tab. */
  async toResume(isLinked) {
    const own = await settled(this.#store().get(this.id));
    if (own || isLinked) return own;
    return (await settled(this.#store().index("time").openCursor(null, "prev")))?.value;
  }

  async newestFirst() {
    return (await settled(this.#store().index("time").getAll())).toReversed();
  }

  keep({ committed: protocol, past }, pinned) {
    if (history.state?.draft !== this.id)
      history.replaceState({ ...history.state, draft: this.id }, "");
    const store = this.#store("readwrite");
    store.put({ id: this.id, time: Date.now(), protocol, past: past.slice(-UNDO_DEPTH), pinned });
    store.transaction.commit();
    return new Promise((resolve, reject) => {
      store.transaction.oncomplete = resolve;
      store.transaction.onabort = () => reject(store.transaction.error);
    });
  }

  async dropOldest() {
    const store = this.#store("readwrite");
    const ids = await settled(store.index("time").getAllKeys());
    for (const id of ids.slice(0, -MOST_DRAFTS)) if (id !== this.id) store.delete(id);
  }
}

/** A button that lists the drafts of other tabs and visits, and hands the chosen one to `open`. */
export function draftsMenu(drafts, open) {
  const list = html("div", { class: "editor-menu", popover: "auto" });
  const entry = ({ protocol, time }) => {
    const when = new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
    const choose = () => {
      list.hidePopover();
      open(protocol);
    };
    return button(`${protocol.name}, ${when}`, choose, [protocol.name, html("small", {}, when)]);
  };
  const show = async () => {
    const others = (await drafts.newestFirst()).filter(({ id }) => id !== drafts.id);
    const none = "Drawings that you leave, saved or not, will be listed here.";
    list.replaceChildren(...(others.length ? others.map(entry) : [html("p", {}, none)]));
    const { bottom, right } = opener.getBoundingClientRect();
    Object.assign(list.style, { top: `${bottom + 4}px`, right: `${innerWidth - right}px` });
    list.showPopover();
  };
  const opener = button("Drafts", show, "Drafts", "Earlier drawings kept in this browser");
  return [opener, list];
}
