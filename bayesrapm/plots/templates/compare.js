// The difference between two players. differences.py derives what is read here.

const { variance, gaps, shared, reach, step, chances } = data.differences;
const sharedByPair = new Map();
for (let n = 0, pair = 0; n < gaps.length; n++)
  sharedByPair.set((pair += gaps[n]), shared[n] / 1000);

/** The chance that a difference is positive, given how many sds above zero its mean is. */
function chanceAt(sds) {
  const at = Math.min(Math.abs(sds) / step, chances.length - 1);
  const [below, above] = [chances[Math.floor(at)], chances[Math.ceil(at)]];
  const chance = below + (at % 1) * (above - below);
  return sds < 0 ? 1 - chance : chance;
}

function difference(first, second) {
  const [i, j] = [Math.max(first.slot, second.slot), Math.min(first.slot, second.slot)];
  const sd = Math.sqrt(
    (variance[i] + variance[j]) * (1 - (sharedByPair.get((i * (i - 1)) / 2 + j) ?? 0)),
  );
  const mean = first.mean - second.mean;
  return {
    name: "Difference",
    mean: rounded(mean),
    lower: rounded(mean - reach * sd),
    upper: rounded(mean + reach * sd),
    p_positive: Number(chanceAt(mean / sd).toFixed(3)),
  };
}

function showComparison(first, second) {
  const keys = ["name", "team", ...ESTIMATE, "p_positive", ...SIDES, "possessions"];
  if (first === second) {
    byId("verdict").textContent = `Both are ${first.name}. Choose two different players.`;
    new Table("pair", [first], keys);
    return;
  }
  const gap = difference(first, second);
  byId("verdict").replaceChildren(
    `The chance that ${first.name} is better than ${second.name} is `,
    element("b", {}, beyond(gap.p_positive) + percent(gap.p_positive)),
    `. The difference is ${signed(gap.mean)} (${interval(gap)}).`,
  );
  new Table("pair", [first, second, gap], keys, { file: "comparison" });
}
