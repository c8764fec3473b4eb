// How each column of the data is headed, shown and sorted, in whichever table it appears.
//
// `text` is what a reader copies, and `mark` is drawn before it. `sign` is the direction of the
// first sort. A narrow screen starts without the `extra` columns.

const WORDS = { kind: "text", sign: 1, text: String };
const COUNT = { kind: "number", sign: -1, text: String };
const RANK = { ...COUNT, sign: 1 };
const RATING = { ...COUNT, text: decimal, mark: plus };
const CHANCE = { ...COUNT, text: percent, mark: beyond };

const COLUMNS = {
  place: { ...RANK, heading: "#" },
  id: { ...WORDS, heading: "Player id", csvOnly: true },
  name: {
    ...WORDS,
    heading: "Player",
    open: (row) => row.person != null && (() => openCard(row.person)),
  },
  club: { ...WORDS, heading: "Team", open: (row) => () => openTeam(row.club) },
  label: { ...WORDS, heading: "Name" },
  season: { ...WORDS, heading: "Season" },
  team: { ...WORDS, heading: "Team", extra: true },
  mean: { ...RATING, heading: "Rating" },
  lower: { ...RATING, heading: "Low" },
  upper: { ...RATING, heading: "High" },
  bar: { kind: "", heading: "", extra: true },
  p_positive: { ...CHANCE, heading: "Above zero", extra: true },
  offense: { ...RATING, heading: "Offense", extra: true },
  defense: { ...RATING, heading: "Defense", extra: true },
  filtered_mean: { ...RATING, heading: "At the time", extra: true },
  rank_median: { ...RANK, heading: "Likely rank", extra: true },
  rank_lower: { ...RANK, heading: "At best", extra: true },
  rank_upper: { ...RANK, heading: "At worst", extra: true },
  playing_time: {
    ...COUNT,
    heading: "Playing time",
    text: (share) => `${(100 * share).toFixed(1)}%`,
    extra: true,
  },
  net_rating: { ...RATING, heading: "Observed", extra: true },
  possessions: { ...COUNT, heading: "Possessions", extra: true },
};

const ESTIMATE = ["mean", "lower", "upper", "bar"];
const SIDES = ["offense", "defense"];
const isBlank = (value) => value == null || value === "";

/** Those of the named columns that some row has a value for. */
function columnsFor(rows, keys, headings) {
  return keys
    .filter((key) => key === "bar" || rows.some((row) => !isBlank(row[key])))
    .map((key) => ({ ...COLUMNS[key], key, heading: headings[key] ?? COLUMNS[key].heading }));
}

/** What a spreadsheet needs before a value, so as not to run it as a formula. */
const FORMULA = new RegExp(`^(?:${data.formula})`);
const guard = (value) => (typeof value === "string" && FORMULA.test(value) ? "'" : "");

function asCsv(rows, columns) {
  const field = (value) =>
    typeof value === "string" ? `"${guard(value)}${value.replaceAll('"', '""')}"` : (value ?? "");
  const filled = columns.filter((column) => column.text);
  const lines = [
    filled.map((column) => (column.key === "place" ? "Place" : column.heading)), // # starts a comment
    ...rows.map((row) => filled.map((column) => row[column.key])),
  ];
  // Without the byte order mark, Excel misreads accents.
  return `\ufeff${lines.map((line) => line.map(field).join(",")).join("\r\n")}\r\n`;
}
