// Every team's strength, and one team's roster and best lineups.

const strengths = rowsOf(data.strengths);
const lineups = rowsOf(data.lineups);

function showTeam(club) {
  const team = strengths.find((row) => row.club === club);
  byId("team-choice").value = club;
  byId("team-name").textContent = club;
  byId("team-summary").textContent =
    `Strength ${signed(team.mean)} (${interval(team)}), number ${team.place} of ${strengths.length}.`;

  const roster = players
    .filter((row) => row.club === club)
    .sort((a, b) => b.playing_time - a.playing_time);
  new Table("roster", roster, ["name", "id", "playing_time", ...ESTIMATE, ...SIDES, "possessions"]);

  const best = lineups
    .filter((row) => row.club === club)
    .map((row) => ({ ...row, label: row.people.map((person) => people[person].name).join(", ") }));
  byId("best-lineups").hidden = !best.length;
  const headings = { label: "Lineup", mean: "Strength" };
  new Table("lineups", best, ["label", ...ESTIMATE, "net_rating", "possessions"], {
    headings,
    firstRows: 5,
  });
}

function openTeam(club) {
  showTeam(club);
  byId("team-choice").scrollIntoView();
}

function startTeams() {
  const options = { headings: { mean: "Strength" }, firstRows: 10 };
  new Table("strengths", strengths, ["place", "club", ...ESTIMATE], options);
  const clubs = strengths.map((row) => row.club).sort(alphabetical);
  byId("team-choice").append(...clubs.map((club) => new Option(club, club)));
  byId("team-choice").onchange = (event) => showTeam(event.target.value);
  showTeam(strengths[0].club);
}
