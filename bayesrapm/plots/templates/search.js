// Finding players as people type them: from the start of any word, ignoring case, accents and
// punctuation. "Nets" is not in "Hornets", and "pj" is "P.J.".

// Unicode does not count a stroke as an accent, but someone typing a name does.
const PLAIN = { đ: "d", ł: "l", ø: "o", ı: "i", ß: "ss", æ: "ae" };
const MOST_CHOICES = 8;

function wordsOf(text) {
  const plain = text
    .toLowerCase()
    .normalize("NFKD")
    .replace(/\p{M}/gu, "")
    .replace(/[^\0-~]/gu, (c) => PLAIN[c] ?? c);
  // Chinese has no spaces, so each of its characters may start a word.
  return plain.match(/\p{sc=Han}|[\p{L}\p{N}]+/gu) ?? [];
}

/** The text from each of its words on, run together: "deaaronfox", "aaronfox" and "fox". */
const tailsOf = (text) => wordsOf(text).map((_, start, words) => words.slice(start).join(""));

function matching(rows, query) {
  const typed = query
    .split(/[\s,]+/)
    .map((part) => wordsOf(part).join(""))
    .filter(Boolean);
  return rows.filter((row) => {
    row.tails ??= [row.name, ...(row.team ?? "").split(", ")].flatMap(tailsOf);
    return typed.every((word) => row.tails.some((tail) => tail.startsWith(word)));
  });
}

/** Make the element `id` offer those of `rows` that match what is typed, and `choose` one. */
function offer(id, rows, choose) {
  const [input, choices] = byId(id).children;
  const choice = (row) => {
    const onclick = () => {
      input.value = "";
      choices.replaceChildren();
      choose(row);
    };
    const detail = element(
      "span",
      { className: "quiet" },
      ` ${[row.team, row.season].filter(Boolean).join(", ")}`,
    );
    // Safari does not focus a button that is pressed, and the list would close before the click.
    return element(
      "button",
      { onclick, onmousedown: (event) => event.preventDefault() },
      row.name,
      detail,
    );
  };
  input.oninput = () => {
    // A whole name comes first, or player 1 could never be chosen over players 10 to 19.
    const whole = wordsOf(input.value).join("");
    const ordered = matching(rows, input.value).sort(
      (a, b) => (b.tails[0] === whole) - (a.tails[0] === whole),
    );
    const found = ordered.slice(0, MOST_CHOICES).map(choice);
    const listed = found.length
      ? found
      : [element("span", { className: "quiet" }, "Nobody matches.")];
    choices.replaceChildren(...(input.value ? listed : []));
  };
  byId(id).onkeydown = (event) => {
    const stops = [input, ...choices.querySelectorAll("button")];
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) {
      event.preventDefault();
      stops[stops.indexOf(event.target) + step]?.focus();
    } else if (event.key === "Enter" && event.target === input) {
      stops[1]?.click();
    }
  };
}
