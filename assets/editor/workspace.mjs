// The editor's state: the protocol with its history, and what is selected and in view.

import { check } from "./edits.mjs";
import { roundStep } from "./plotting.mjs";
import { play, voltageRange } from "./timeline.mjs";
import { Refusal, clamp } from "./values.mjs";

const UNDO_DEPTH = 200;
const NARROWEST_VIEW_MS = 0.5;

/**
 * Listeners hear of "edit" (the protocol), "preview" (a drag in progress), "view" (the axes, family
 * or sweep), "select", "response" (from the server) and "message".
 *
 * A locked segment carries `locked: true` here, so that the lock moves with it.
 */
export class Workspace {
  past = [];
  future = [];
  familyIndex = 0;
  sweep = 0;
  selected = 0;
  tool = "drag";
  chosenGrid = null; // null follows the zoom
  zoomed = false;
  view = { from: 0, to: 0 };
  pinned = null;
  response = null;
  isStale = true; // whether `response` is of an earlier drawing
  message = { text: "", isRefusal: false };
  #listeners = [];
  #lastRun = null;

  constructor(protocol, { limits, shapes, colours }) {
    Object.assign(this, { limits, shapes, colours, committed: protocol });
    this.#show(protocol);
    this.#frame();
  }

  on(events, listener) {
    this.#listeners.push([events.split(" "), listener]);
  }

  emit(...events) {
    for (const [heard, listener] of this.#listeners) {
      if (events.some((event) => heard.includes(event))) listener();
    }
  }

  get family() {
    return this.protocol.families[this.familyIndex];
  }

  get sweeps() {
    return this.played[this.familyIndex];
  }

  get parts() {
    return this.sweeps[this.sweep].parts;
  }

  get part() {
    return this.parts[this.selected];
  }

  get longest() {
    return Math.max(...this.sweeps.map((sweep) => sweep.duration));
  }

  get grid() {
    const ms = Math.max(roundStep((this.view.to - this.view.from) / 400), 0.1);
    return this.chosenGrid ?? { mV: 5, ms };
  }

  /** The committed protocol with changes to the family in view. */
  withFamily(changes) {
    const { families } = this.committed;
    const family = { ...families[this.familyIndex], ...changes };
    return { ...this.committed, families: families.with(this.familyIndex, family) };
  }

  /** The committed protocol with `count` segments from `index` replaced. */
  spliced(index, count, ...replacements) {
    const { segments } = this.committed.families[this.familyIndex];
    return this.withFamily({ segments: segments.toSpliced(index, count, ...replacements) });
  }

  /** Run an action, and tell the user why if it is refused. Returns whether it ran. */
  attempt(action) {
    try {
      action();
      return true;
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      this.say(error.message, true);
      return false;
    }
  }

  say(text, isRefusal = false) {
    this.message = { text, isRefusal };
    this.emit("message");
  }

  preview(protocol) {
    check(protocol, this.limits);
    this.#show(protocol);
    this.emit("preview");
  }

  /** Make one undoable edit. Successive edits with the same `run`, as from a held key, are one. */
  commit(protocol, { selected = this.selected, run = null } = {}) {
    check(protocol, this.limits);
    if (run === null || run !== this.#lastRun) {
      this.past = [...this.past.slice(1 - UNDO_DEPTH), this.committed];
    }
    this.future = [];
    this.selected = selected;
    this.#settle(protocol, run);
  }

  /** Commit a protocol from outside the editor, and bring all of it into view. */
  open(protocol) {
    Object.assign(this, { zoomed: false, view: { from: 0, to: 0 } });
    this.commit(protocol);
  }

  undo() {
    this.future.push(this.committed);
    this.#settle(this.past.pop());
  }

  redo() {
    this.past.push(this.committed);
    this.#settle(this.future.pop());
  }

  select(index) {
    this.selected = clamp(index, 0, this.parts.length - 1);
    this.message = { text: "", isRefusal: false };
    this.emit("select");
  }

  /** Pan, if need be, so that some of the selected segment is in view. */
  reveal() {
    const [{ from, to }, { start, end }] = [this.view, this.part];
    if (end <= from || start >= to) this.setView(start - (to - from) / 10, to - from);
  }

  showSweep(familyIndex, sweep) {
    if (familyIndex !== this.familyIndex) this.zoomed = false;
    Object.assign(this, { familyIndex, sweep });
    this.#show(this.committed);
    this.#frame();
    this.emit("view", "select");
  }

  setView(from, span) {
    const whole = Math.max(this.longest, 1);
    span = clamp(span, NARROWEST_VIEW_MS, 4 * whole);
    from = clamp(from, 0, Math.max(whole - span / 4, 0));
    Object.assign(this, { zoomed: true, view: { from, to: from + span } });
    this.emit("view");
  }

  /** Magnify by `factor`, leaving the time `around` where it is. */
  zoom(factor, around) {
    const { from, to } = this.view;
    const span = Math.max((to - from) / factor, NARROWEST_VIEW_MS);
    this.setView(around - ((around - from) * span) / (to - from), span);
  }

  fit() {
    Object.assign(this, { zoomed: false, view: { from: 0, to: 0 } });
    this.#frame();
    this.emit("view");
  }

  #settle(protocol, run = null) {
    this.#lastRun = run;
    this.committed = protocol;
    this.isStale = true;
    this.message = { text: "", isRefusal: false };
    this.#show(protocol);
    this.#frame();
    this.emit("edit");
  }

  #show(protocol) {
    this.protocol = protocol;
    this.played = play(protocol);
    this.familyIndex = clamp(this.familyIndex, 0, protocol.families.length - 1);
    this.sweep = clamp(this.sweep, 0, this.family.sweeps - 1);
    this.selected = clamp(this.selected, 0, this.parts.length - 1);
  }

  /** Refit the axes only when the drawing outgrows them or gets lost in them, so edits stay put. */
  #frame() {
    const [low, high] = voltageRange(this.sweeps);
    const [usualLow, usualHigh] = this.limits.usual_mV;
    this.range_mV = [Math.min(low, usualLow) - 12, Math.max(high, usualHigh) + 12];
    const [whole, { from, to }] = [Math.max(this.longest, 1), this.view];
    if (this.zoomed ? from >= whole : whole > 0.99 * to || whole < 0.7 * to) {
      Object.assign(this, { zoomed: false, view: { from: 0, to: 1.04 * whole } });
    }
  }
}
