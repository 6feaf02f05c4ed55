// The Cascade page's ranges, and the pace at which it asks the server to redraw.
(() => {
  const RANGES = "cascade-ranges";
  const ASKED = "cascade-asked";
  const PATIENCE_MS = 5000; // after which a question counts as lost
  const set = (id, props) => dash_clientside.set_props(id, props);
  const isAmbiguous = (text) => /^\s*[-+−]?[1-9]\d{0,2},\d{3}\s*$/.test(text); // such as 1,000
  const typedNumber = (text) =>
    isAmbiguous(text) ? NaN : Number(text.trim().replace(",", ".").replace("−", "-") || NaN);
  document.addEventListener("input", ({ target }) => {
    if (!target.matches(".range-row input")) return;
    const advice = "This comma could mark thousands or decimals. Leave it out, or use a point.";
    target.setCustomValidity(isAmbiguous(target.value) ? advice : "");
    target.reportValidity();
  });

  // Dash spends milliseconds on every property that changes, so a drag changes only the ranges.
  // The number boxes and the tables catch up when the slider is let go.
  let dragging = false;
  let latest = []; // the ranges, which Dash's copy may trail by a move
  const moved = new Set();

  function fillBoxes() {
    for (const [output, low, high] of latest.filter(([name]) => moved.delete(name))) {
      set({ range: "from", output }, { value: String(low) });
      set({ range: "to", output }, { value: String(high) });
    }
  }

  document.addEventListener("pointerdown", ({ target }) => {
    dragging = Boolean(target.closest?.(".range-row .range-slider"));
  });
  for (const release of ["pointerup", "pointercancel"]) {
    document.addEventListener(release, () => {
      if (!dragging) return;
      dragging = false;
      if (!moved.size) return;
      fillBoxes();
      set(RANGES, { data: [...latest] });
    });
  }

  // Keep a range's slider, its two boxes and the store in step, whichever one moved.
  function moveRange(sliders, lows, highs, stored) {
    const { triggered, inputs_list: inputs } = dash_clientside.callback_context;
    const changed = triggered.map(({ prop_id: id }) => JSON.parse(id.replace(/\.value$/, "")));
    latest = (stored ?? []).map((before) => {
      const [output] = before;
      const row = inputs[0].findIndex(({ id }) => id.output === output);
      const parts = changed.filter((id) => id.output === output).map((id) => id.range);
      const same = ([low, high]) => low === before[1] && high === before[2];
      if (parts.includes("slider") && !same(sliders[row])) {
        moved.add(output);
        return [output, ...sliders[row]];
      }
      const typed = parts.some((part) => part !== "slider") && !dragging;
      const ends = [lows[row], highs[row]].map(typedNumber);
      if (!typed || !ends.every(Number.isFinite) || same(ends)) return before;
      if (ends[0] <= ends[1]) set({ range: "slider", output }, { value: ends });
      return [output, ...ends];
    });
    if (!dragging) fillBoxes();
    if (latest.some((range, i) => range !== stored[i])) set(RANGES, { data: latest });
  }

  // Dash discards an answer once a newer question is out, so a steady drag would never be drawn.
  // One question is in flight at a time, and its answer releases the newest state.
  function ask(ready, ranges, followed, more, answered, asked) {
    if (!ready || !ranges) return;
    const waiting = asked && asked.number !== answered && Date.now() - asked.at < PATIENCE_MS;
    const question = { ready, ranges, followed, more: more ?? null, dragging };
    const state = JSON.stringify(question);
    if (waiting || state === asked?.state) return;
    set(ASKED, { data: { ...question, number: (asked?.number ?? 0) + 1, state, at: Date.now() } });
  }

  window.dash_clientside = { ...window.dash_clientside, cascade: { moveRange, ask } };
})();
