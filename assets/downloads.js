// The CSV, SVG and PNG buttons of components/cards.py.
(() => {
  const PNG_SCALE = 3;

  function csvField(value) {
    if (value === null || value === undefined || Number.isNaN(value)) return "";
    if (typeof value !== "string") return String(value);
    // A spreadsheet would run text that starts like a formula.
    const text = /^[=+\-@\t\r]/.test(value) ? `'${value}` : value;
    return /[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
  }

  function withoutMarkup(label) {
    if (typeof label !== "string" || !/[<&]/.test(label)) return label;
    return new DOMParser().parseFromString(label, "text/html").body.textContent;
  }

  function tableRows(holder) {
    const { columns, rows } = JSON.parse(holder.dataset.table);
    const hasError = columns.map((_, i) => rows.some((row) => "error" in row[i]));
    const spread = (i, value, error) => (hasError[i] ? [value, error] : [value]);
    return [
      columns.flatMap(({ title }, i) => spread(i, title, `${title} error`)),
      ...rows.map((row) => row.flatMap((cell, i) => spread(i, cell.value, cell.error))),
    ];
  }

  // A row for each point. Plotly's private copies hold the arrays decoded and the axes resolved.
  function figureRows(plot) {
    if (plot.layout.meta?.csv) return plot.layout.meta.csv;
    const title = (id) => {
      const axis = plot.layout[id.replace(/^[xy]/, "$&axis")];
      return withoutMarkup(axis?.title?.text ?? id[0]);
    };
    const header = ["series"];
    const rows = [];
    const column = (name) => (header.includes(name) ? header.indexOf(name) : header.push(name) - 1);
    for (const trace of plot._fullData) {
      if (trace.meta === "decoration" || !trace.xaxis) continue;
      const name = withoutMarkup(plot.data[trace.index].name ?? "");
      const [xColumn, yColumn] = [title(trace.xaxis), title(trace.yaxis)].map(column);
      const at = (axis, i) => {
        if (trace[axis] instanceof Float32Array) return Number(trace[axis][i].toPrecision(7));
        if (trace[axis]) return withoutMarkup(trace[axis][i]);
        return (trace[`${axis}0`] ?? 0) + i * (trace[`d${axis}`] ?? 1);
      };
      const add = (i, j, more) => {
        rows.push(Object.assign([name], { [xColumn]: at("x", i), [yColumn]: at("y", j) }, more));
      };
      if (trace.z) {
        const zColumn = column("value");
        trace.z.forEach((row, j) => row.forEach((z, i) => add(i, j, { [zColumn]: z })));
      } else {
        const errors = trace.error_y?.array;
        const errorColumn = errors && column(`${title(trace.yaxis)} error`);
        const error = (i) => errors && at("y", i) !== null && { [errorColumn]: errors[i] };
        (trace.y ?? trace.x ?? []).forEach((_, i) => add(i, i, error(i)));
      }
    }
    return [header, ...rows.map((row) => header.map((_, i) => row[i]))];
  }

  function saveCsv(rows, filename) {
    const text = rows.map((row) => `${row.map(csvField).join(",")}\r\n`).join("");
    const href = URL.createObjectURL(new Blob([text], { type: "text/csv" }));
    Object.assign(document.createElement("a"), { href, download: `${filename}.csv` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }

  // Dark ink on white in either theme, and in a font that a journal's software will have.
  function saveImage(plot, format, filename) {
    const font = { ...plot.layout.font, family: "Helvetica, Arial, sans-serif" };
    const layout = { ...plot.layout, font, paper_bgcolor: "#fff", plot_bgcolor: "#fff" };
    const size = { width: plot.clientWidth, height: plot.clientHeight };
    const scale = format === "png" ? PNG_SCALE : 1;
    return Plotly.downloadImage({ data: plot.data, layout }, { format, filename, scale, ...size });
  }

  // Asked on demand: a :has() rule would be checked again at each of Plotly's many changes.
  const isEmpty = (card) => !card.querySelector(".data-table, .trace, .hm");

  for (const approach of ["pointerover", "focusin"]) {
    document.addEventListener(approach, ({ target }) => {
      const format = target.dataset?.download?.toUpperCase();
      if (!format) return;
      const waits = isEmpty(target.closest(".card"));
      target.classList.toggle("unavailable", waits);
      target.title = waits ? "Nothing to download yet" : `Download as ${format}`;
    });
  }

  document.addEventListener("click", (event) => {
    const format = event.target.dataset?.download;
    if (!format) return;
    ionsight.drawAll(); // the figure may be waiting for its turn
    const card = event.target.closest(".card");
    if (isEmpty(card)) return;
    const words = card.querySelector("h2").textContent.toLowerCase().match(/[a-z0-9]+/g) ?? [];
    const filename = ["ionsight", ...words].join("-");
    const plot = card.querySelector(".js-plotly-plot");
    const table = card.querySelector(".data-table");
    if (format !== "csv") plot && saveImage(plot, format, filename);
    else if (table || plot) saveCsv(table ? tableRows(table) : figureRows(plot), filename);
  });
})();
