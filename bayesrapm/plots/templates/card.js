// One player: every season played, the path through the latest, and next season's projection.

const NEXT = "Next season";

const careerChart = new Chart("career", {
  label: (year) => data.seasons[year] ?? (year === projections[0]?.year ? "Next" : ""),
  axis: { incrs: [1, 2, 3, 5, 10, 20] },
  margin: 0.3,
  series: {
    mean: { label: "Rating", stroke: BLUE, points: { show: true, size: 7, fill: BLUE } },
    projected: {
      label: "Projection",
      stroke: ORANGE,
      points: { show: true, size: 9, fill: ORANGE },
    },
  },
});

const DAY = 24 * 60 * 60 * 1000;
const pathDays = (data.paths.dates ?? []).map((date) => Date.parse(date) / DAY);
// A fit that pools several years needs to say which.
const pathDate = new Intl.DateTimeFormat("en", {
  timeZone: "UTC",
  month: "short",
  ...(pathDays.at(-1) - pathDays[0] > 365 ? { year: "numeric" } : { day: "numeric" }),
});
const pathChart = new Chart("path", {
  label: (day) => pathDate.format(day * DAY),
  axis: { incrs: [1, 7, 14, 28, 56, 91, 182, 365, 730, 1826, 3652] },
  margin: 0,
  series: { mean: { label: "Rating", stroke: BLUE, points: { show: false } } },
});

/** Only the latest season's players have a `slot`, and so a path. */
function pathPoints(slot) {
  return (data.paths.mean?.[slot] ?? []).map((whole, n) => {
    const [mean, half] = [whole, data.paths.reach[slot][n]].map((each) => each / 10 ** data.digits);
    return { x: pathDays[n], mean, lower: mean - half, upper: mean + half };
  });
}

/** A point for every year, so that the line breaks at a season missed. */
function careerPoints(seasons, next) {
  const known = new Map(seasons.map((row) => [row.year, row]));
  if (next) known.set(next.year, { ...next, mean: null, projected: next.mean });
  const [first, last] = [seasons[0].year, (next ?? seasons.at(-1)).year];
  return Array.from({ length: last - first + 1 }, (_, n) => ({
    x: first + n,
    ...known.get(first + n),
  }));
}

function cardSummary(last, next) {
  const rated = `${signed(last.mean)} (${interval(last)})${last.season ? ` in ${last.season}` : ""}`;
  const team = last.team ? `${last.team}. ` : "";
  const standing = last.place
    ? `Rated ${rated}, number ${last.place} of ${players.length}.`
    : `Last rated ${rated}.`;
  return (
    team +
    standing +
    (next ? ` Projected ${signed(next.mean)} (${interval(next)}) next season.` : "")
  );
}

function showCard(person) {
  const seasons = playerSeasons.filter((row) => row.person === person);
  const next = projections.find((row) => row.person === person);
  byId("card-name").textContent = people[person].name;
  byId("card-summary").textContent = cardSummary(seasons.at(-1), next);
  careerChart.show(careerPoints(seasons, next));
  pathChart.show(pathPoints(seasons.at(-1).slot));
  const keys = [
    "season",
    "team",
    ...ESTIMATE,
    "p_positive",
    ...SIDES,
    "filtered_mean",
    "possessions",
  ];
  new Table("seasons", next ? [...seasons, { ...next, season: NEXT }] : seasons, keys);
}

function openCard(person) {
  showCard(person);
  byId("card").scrollIntoView();
}
