// Draws the sortable tables of components/tables.py and the editable grids of components/grids.py.
// All text goes in as text, never as HTML.
(() => {
  const holders = document.getElementsByClassName("data-table");
  const grids = document.getElementsByClassName("editable-grid");
  const drawn = new WeakMap();
  const ROW_STEPS = { Enter: 1, ArrowDown: 1, ArrowUp: -1 };
  // By table, so that an order outlives the redraws of a running job.
  const orders = new Map();
  const collator = new Intl.Collator(undefined, { numeric: true });

  function element(tag, properties, ...children) {
    const node = Object.assign(document.createElement(tag), properties);
    node.append(...children);
    return node;
  }

  function compare(a, b) {
    if (a === null || b === null) return (a === null) - (b === null);
    return typeof a === "number" && typeof b === "number" ? a - b : collator.compare(a, b);
  }

  function bodyCell(cell, isFirst, isText) {
    const node = isFirst ? element("th", { scope: "row", title: cell.text }) : element("td");
    node.classList.toggle("text", isText);
    node.classList.toggle("best", Boolean(cell.best));
    if (cell.shade) node.style.setProperty("--shade", cell.shade);
    if (cell.swatch) {
      node.append(element("span", { className: "swatch" }));
      node.firstChild.style.background = cell.swatch;
    }
    if (cell.help) Object.assign(node, { title: "" }).dataset.tip = cell.help;
    node.append(cell.href ? element("a", { href: cell.href }, cell.text) : cell.text);
    if (cell.detail) node.append(element("small", {}, cell.detail));
    return node;
  }

  function draw(holder) {
    drawn.set(holder, holder.dataset.table);
    const { label, columns, rows } = JSON.parse(holder.dataset.table);
    const key = JSON.stringify([location.pathname, label, columns]);
    const order = orders.get(key);
    if (order) {
      rows.sort((a, b) => order.sign * compare(a[order.index].value, b[order.index].value));
    }
    const isText = columns.map((_, i) => rows.some((row) => typeof row[i].value === "string"));

    const headings = columns.map((column, index) => {
      const onclick = () => {
        orders.set(key, { index, sign: order?.index === index ? -order.sign : 1 });
        draw(holder);
        holder.querySelectorAll("thead button")[index].focus();
      };
      const button = element("button", { type: "button", onclick }, column.title);
      const heading = element("th", { scope: "col", className: isText[index] ? "text" : "" }, button);
      if (order?.index === index) {
        heading.setAttribute("aria-sort", order.sign > 0 ? "ascending" : "descending");
      }
      if (column.help) {
        const tip = element("span", { className: "help-tip", tabIndex: 0 });
        tip.dataset.tip = column.help;
        tip.setAttribute("aria-description", column.help);
        heading.append(tip);
      }
      return heading;
    });
    const body = element("tbody");
    for (const row of rows) {
      body.append(element("tr", {}, ...row.map((cell, i) => bodyCell(cell, i === 0, isText[i]))));
    }
    const head = element("thead", {}, element("tr", {}, ...headings));
    holder.replaceChildren(element("table", {}, head, body));
    fit(holder);
  }

  // Small print goes under its value when the table is too wide otherwise.
  function fit(holder) {
    const table = holder.firstChild;
    table.classList.remove("stacked");
    table.classList.toggle("stacked", holder.scrollWidth > holder.clientWidth);
  }

  function moveBetweenRows(event) {
    const step = ROW_STEPS[event.key];
    if (!step) return;
    event.preventDefault();
    const cell = event.target.parentElement;
    const row = cell.closest("tbody").rows[cell.parentElement.sectionRowIndex + step];
    // Leaving a box is what finishes its edit, so the last row leaves it too.
    event.target.blur();
    (row?.cells[cell.cellIndex].firstChild ?? event.target).focus();
  }

  function drawGrid(holder) {
    drawn.set(holder, holder.dataset.rows);
    const [corner, boxes] = JSON.parse(holder.dataset.headings);
    const rows = JSON.parse(holder.dataset.rows);
    const box = (row, field) =>
      element("input", {
        name: field,
        value: row[field],
        ariaLabel: `${row.label}: ${boxes[field]}`,
        autocomplete: "off",
        onfocus: ({ target }) => target.select(),
        onkeydown: moveBetweenRows,
        onchange: ({ target }) => {
          row[field] = target.value;
          drawn.set(holder, JSON.stringify(rows));
          dash_clientside.set_props(holder.id, { "data-rows": drawn.get(holder) });
        },
      });
    const line = (row) =>
      element(
        "tr",
        {},
        element("th", { scope: "row", title: row.tip ?? row.label }, row.label),
        ...Object.keys(boxes).map((field) => element("td", {}, box(row, field))),
      );
    const titles = [corner, ...Object.values(boxes)];
    const head = element("tr", {}, ...titles.map((text) => element("th", { scope: "col" }, text)));
    const body = element("tbody", {}, ...rows.map(line));
    holder.replaceChildren(element("table", {}, element("thead", {}, head), body));
  }

  addEventListener("resize", () => Array.from(holders).forEach(fit));

  new MutationObserver(() => {
    for (const holder of holders) {
      if (drawn.get(holder) !== holder.dataset.table) draw(holder);
    }
    for (const holder of grids) {
      if (drawn.get(holder) !== holder.dataset.rows) drawGrid(holder);
    }
  }).observe(document.body, {
    subtree: true,
    childList: true,
    attributeFilter: ["data-table", "data-rows"],
  });
})();
