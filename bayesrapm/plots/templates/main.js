// Fill each section, starting with the leaders, and connect its controls.

const RANKS = ["rank_median", "rank_lower", "rank_upper"];
const ratings = new Table("ratings", players, [
  "place",
  "name",
  "id",
  "team",
  ...ESTIMATE,
  "p_positive",
  ...SIDES,
  ...RANKS,
  "possessions",
]);
byId("search").oninput = (event) => ratings.show(matching(players, event.target.value));

// Each player's last season, the most recent first.
const lastSeasons = [...new Map(playerSeasons.map((row) => [row.person, row])).values()];
lastSeasons.sort((a, b) => b.year - a.year || b.mean - a.mean);
offer("card-player", lastSeasons, (row) => showCard(row.person));
showCard(players[0].person);

let [first, second] = players;
offer("first-player", players, (row) => showComparison((first = row), second));
offer("second-player", players, (row) => showComparison(first, (second = row)));
showComparison(first, second);

if (strengths.length) startTeams();

data.effects.forEach(([file, columns], number) => {
  const rows = rowsOf({ ...columns, label: columns.name ?? columns.label });
  const options = { file, headings: { mean: "Effect" }, firstRows: 10 };
  new Table(`effect-${number}`, rows, ["label", ...ESTIMATE, "p_positive"], options);
});
