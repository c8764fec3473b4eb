// A table that sorts, saves itself as CSV, and draws only its first rows until asked for more.

const MORE_ROWS = 500;
const alphabetical = new Intl.Collator("en", { numeric: true }).compare;

// Paper has no button for more, so it gets every row.
const tables = new Map();
addEventListener("beforeprint", () => tables.forEach((table) => table.draw(Infinity)));
addEventListener("afterprint", () => tables.forEach((table) => table.draw()));

class Table {
  /** Fill the element `id`. `keys` name columns, and `headings` replace some of their own. */
  constructor(id, rows, keys, { file = id, headings = {}, firstRows = 30 } = {}) {
    this.firstRows = firstRows;
    this.columns = columnsFor(rows, keys, headings);
    this.visible = this.columns.filter((column) => !column.csvOnly);
    // Every bar is on one scale, with room at each end for a dot.
    const low = rows.reduce((least, row) => Math.min(least, row.lower), 0);
    const high = rows.reduce((most, row) => Math.max(most, row.upper), 0);
    this.along = (value) => `${(4 + (92 * (value - low)) / (high - low)).toFixed(1)}%`;

    this.head = element("tr", {}, ...this.visible.map((column) => this.heading(column)));
    this.body = element("tbody");
    this.sheet = element(
      "div",
      { className: "sheet" },
      element("table", {}, element("thead", {}, this.head), this.body),
    );
    this.count = element("span", { role: "status" });
    this.more = element(
      "button",
      { onclick: () => this.draw((this.limit += MORE_ROWS)) },
      "Show more",
    );
    const widen = element(
      "button",
      { className: "widen", onclick: () => this.widen(widen) },
      "More columns",
    );
    const save = element("button", { onclick: () => this.save(file) }, "Save as CSV");
    byId(id).replaceChildren(
      this.sheet,
      element("div", { className: "actions quiet" }, this.count, this.more, widen, save),
    );
    this.show(rows);
    tables.set(id, this);
  }

  show(rows) {
    this.rows = this.order ? [...rows].sort(this.order) : rows;
    this.limit = this.firstRows;
    this.draw();
  }

  draw(limit = this.limit) {
    const drawn = this.rows.slice(0, limit);
    const lines = drawn.map((row) =>
      element("tr", {}, ...this.visible.map((column) => this.cell(column, row))),
    );
    this.body.replaceChildren(...lines);
    this.more.hidden = drawn.length === this.rows.length;
    const part = `The first ${drawn.length.toLocaleString("en")} of ${this.rows.length.toLocaleString("en")}`;
    this.count.textContent = !drawn.length ? "Nobody matches." : this.more.hidden ? "" : part;
  }

  heading(column) {
    const cell = element("th", { scope: "col", className: classesOf(column) });
    if (column.text) cell.append(pressable(() => this.sort(column, cell), column.heading));
    return cell;
  }

  cell(column, row) {
    const cell = element("td", { className: classesOf(column) });
    const value = row[column.key];
    if (column.key === "bar") {
      const { mean, lower, upper } = row;
      const places = Object.entries({ mean, lower, upper, zero: 0 });
      cell.style = places.map(([name, at]) => `--${name}:${this.along(at)}`).join(";");
    } else if (!isBlank(value)) {
      const onclick = column.open?.(row);
      const parts = [column.text(value)];
      if (guard(value))
        parts.unshift(element("span", { className: "guard", ariaHidden: "true" }, guard(value)));
      if (column.mark) cell.dataset.mark = column.mark(value);
      cell.append(...(onclick ? [pressable(onclick, ...parts)] : parts));
    }
    return cell;
  }

  sort({ key, kind, sign: first }, heading) {
    const sign = { ascending: -1, descending: 1 }[heading.ariaSort] ?? first;
    const compare = kind === "number" ? (a, b) => a - b : alphabetical;
    for (const other of this.head.cells) other.ariaSort = null;
    heading.ariaSort = sign > 0 ? "ascending" : "descending";
    // Empty cells go last, whichever the order.
    this.order = (a, b) => isBlank(a[key]) - isBlank(b[key]) || sign * compare(a[key], b[key]);
    this.show(this.rows);
  }

  widen(button) {
    const wide = this.sheet.classList.toggle("wide");
    button.textContent = wide ? "Fewer columns" : "More columns";
  }

  /** Every row that matches, whether or not it is drawn. */
  save(file) {
    const href = URL.createObjectURL(
      new Blob([asCsv(this.rows, this.columns)], { type: "text/csv" }),
    );
    element("a", { href, download: `${file}.csv` }).click();
  }
}

/** Text that works as a button. A real one would be copied as a control, and not as a cell's text. */
function pressable(onclick, ...children) {
  const onkeydown = (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    onclick();
  };
  return element("span", { role: "button", tabIndex: 0, onclick, onkeydown }, ...children);
}

const classesOf = (column) => `${column.kind} ${column.key}${column.extra ? " extra" : ""}`;
