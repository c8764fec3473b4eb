// The data as rows, and the few helpers that every part of the page uses.

const byId = (id) => document.getElementById(id);

/** Text among the children stays text: nothing on this page is ever parsed as HTML. */
function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function rowsOf(columns) {
  const names = Object.keys(columns);
  return (columns[names[0]] ?? []).map((_, number) => {
    const row = {};
    for (const name of names) row[name] = columns[name][number];
    return row;
  });
}

const people = rowsOf(data.people);
const playerRows = (columns) =>
  rowsOf(columns).map((row) =>
    Object.assign(row, people[row.person], { season: data.seasons[row.year] }),
  );

// `slot` is a player's position in the roster, by which pairs are numbered.
const players = playerRows(data.latest)
  .map((row, slot) => Object.assign(row, { slot }))
  .sort((a, b) => a.place - b.place);
const playerSeasons = [...playerRows(data.earlier), ...players];
const projections = playerRows(data.projected);

const rounded = (value) => Number(value.toFixed(data.digits));
const decimal = (value) => rounded(value).toFixed(data.digits); // rounded first, or -0.001 is -0.00
const plus = (value) => (rounded(value) > 0 ? "+" : "");
const signed = (value) => plus(value) + decimal(value);
const interval = (row) => `${signed(row.lower)} to ${signed(row.upper)}`;

// A chance is never shown as a certainty.
const percent = (chance) => `${Math.min(Math.max(100 * chance, 0.1), 99.9).toFixed(1)}%`;
const beyond = (chance) => (chance >= 0.9995 ? ">" : chance < 0.0005 ? "<" : "");
