const table = document.getElementById("players");
const headings = [...table.tHead.rows[0].cells];
const body = table.tBodies[0];
const rows = [...body.rows];

// Unicode does not count a stroke as an accent, but someone typing a name does.
const PLAIN = { đ: "d", ł: "l", ø: "o", ı: "i", ß: "ss", æ: "ae", "’": "'" };
const fold = (text) =>
  text.toLowerCase().normalize("NFKD").replace(/\p{M}/gu, "").replace(/./gu, (c) => PLAIN[c] ?? c);
const searchable = rows.map((row) =>
  fold([...row.querySelectorAll(".name, .team")].map((cell) => cell.textContent).join(" ")),
);

function search(query) {
  const words = fold(query).split(/\s+/);
  rows.forEach((row, number) => {
    row.hidden = !words.every((word) => searchable[number].includes(word));
  });
  document.getElementById("shown").textContent = rows.filter((row) => !row.hidden).length;
}

function sortBy(heading) {
  const reversed = { ascending: "descending", descending: "ascending" };
  const order = reversed[heading.getAttribute("aria-sort")] ?? heading.dataset.first;
  const sign = order === "ascending" ? 1 : -1;
  const compare = heading.matches(".number")
    ? (a, b) => a - b
    : new Intl.Collator("en", { numeric: true }).compare;
  const sorted = rows
    .map((row) => [row.cells[heading.cellIndex].dataset.value, row])
    // Empty cells go last, whichever the order.
    .sort(([a], [b]) => (a === "") - (b === "") || sign * compare(a, b));

  headings.forEach((other) => other.removeAttribute("aria-sort"));
  heading.setAttribute("aria-sort", order);
  body.replaceChildren(); // moving rows that are still in the page is far slower
  body.append(...sorted.map(([, row]) => row));
  table.parentElement.scrollTop = 0;
}

document.getElementById("search").addEventListener("input", (event) => search(event.target.value));
headings.forEach((heading) => heading.addEventListener("click", () => sortBy(heading)));
