// The Cascade page's ranges, and the pace at which it asks the server to redraw.
(() => {
  const RANGES = "cascade-ranges";
  const ASKED = "cascade-asked";
  const PATIENCE_MS = 5000; // after which a question counts as lost
  const set = (id, props) => dash_clientside.set_props(id, props);

  const ECHO_MS = 700; // for this long after a drag, the boxes still report what it wrote in them
  let draggedAt = 0;

  // Keep a range's slider, its two boxes and the store in step, whichever one moved.
  function moveRange(sliders, lows, highs, stored) {
    const { triggered, inputs_list: inputs } = dash_clientside.callback_context;
    const changed = triggered.map(({ prop_id: id }) => JSON.parse(id.replace(/\.value$/, "")));
    const ranges = (stored ?? []).map((before) => {
      const [output] = before;
      const row = inputs[0].findIndex(({ id }) => id.output === output);
      const parts = changed.filter((id) => id.output === output).map((id) => id.range);
      const same = ([low, high]) => low === before[1] && high === before[2];
      if (parts.includes("slider") && !same(sliders[row])) {
        const [low, high] = sliders[row];
        draggedAt = Date.now();
        set({ range: "from", output }, { value: low });
        set({ range: "to", output }, { value: high });
        return [output, low, high];
      }
      const typed = parts.some((part) => part !== "slider") && Date.now() - draggedAt > ECHO_MS;
      const ends = [lows[row], highs[row]].map(Number.parseFloat);
      if (!typed || !ends.every(Number.isFinite) || same(ends)) return before;
      if (ends[0] <= ends[1]) set({ range: "slider", output }, { value: ends });
      return [output, ...ends];
    });
    if (ranges.some((range, i) => range !== stored[i])) set(RANGES, { data: ranges });
  }

  // Dash discards an answer once a newer question is out, so a steady drag would never be drawn.
  // One question is in flight at a time, and its answer releases the newest state.
  function ask(ready, ranges, followed, more, answered, asked) {
    if (!ready || !ranges) return;
    const waiting = asked && asked.number !== answered && Date.now() - asked.at < PATIENCE_MS;
    const state = JSON.stringify([ready, ranges, followed, more]);
    if (waiting || state === asked?.state) return;
    const number = (asked?.number ?? 0) + 1;
    const question = { ready, ranges, followed, more: more ?? null };
    set(ASKED, { data: { ...question, number, state, at: Date.now() } });
  }

  window.dash_clientside = { ...window.dash_clientside, cascade: { moveRange, ask } };
})();
