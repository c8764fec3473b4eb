// A rating over time with its interval, drawn by uPlot.

const [BLUE, ORANGE, BAND, GREY, FAINT] = ["#1f5fa8", "#d9661f", "#1f5fa82e", "#59626e", "#e6e9ed"];
const AXIS = { stroke: GREY, grid: { stroke: FAINT, width: 1 }, ticks: { show: false } };
const CHART_HEIGHT = 240;

class Chart {
  /** `label` puts an x into words. `series` are uPlot's options for the lines, by key. */
  constructor(id, { label, axis, margin, series }) {
    this.figure = byId(id);
    this.keys = ["x", "lower", "upper", ...Object.keys(series)];
    const holder = this.figure.querySelector(".chart");
    const value = (_, y) => (y == null ? "" : signed(y));
    const end = { value, width: 0, stroke: BAND, points: { size: 4, fill: BAND, width: 0 } };
    const options = {
      width: holder.clientWidth,
      height: CHART_HEIGHT,
      padding: [10, 24, 0, 0],
      cursor: { y: false, drag: { x: false } },
      scales: {
        x: { time: false, range: (_, first, last) => [first - margin, last + margin] },
        y: {
          range: (_, low, high) => uPlot.rangeNum(Math.min(low, 0), Math.max(high, 0), 0.1, true),
        },
      },
      axes: [
        { ...AXIS, size: 32, space: 70, values: (_, ticks) => ticks.map(label), ...axis },
        { ...AXIS, size: 44 },
      ],
      series: [
        { label: "When", value: (_, x) => (x == null ? "" : label(x)) },
        { ...end, label: "Low" },
        { ...end, label: "High" },
        ...Object.values(series).map((line) => ({ value, width: 2, ...line })),
      ],
      bands: [{ series: [2, 1], fill: BAND }],
    };
    this.plot = new uPlot(options, [], holder);
    const fit = () =>
      holder.clientWidth && this.plot.setSize({ width: holder.clientWidth, height: CHART_HEIGHT });
    new ResizeObserver(fit).observe(holder);
  }

  /** A single point is no line, so the chart is then hidden. */
  show(points) {
    this.figure.hidden = points.length < 2;
    if (this.figure.hidden) return;
    this.plot.setData(this.keys.map((key) => points.map((point) => point[key] ?? null)));
  }
}
