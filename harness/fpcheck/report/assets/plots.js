// Draws an op's plots. A place on the x axis is a float's ordinal, so each binade is equally wide.
const COLOURS = ["#2f7ed8", "#e07b1a", "#9467d8", "#14a38b", "#d6539b", "#8a9a1b", "#a8683c", "#22b8dc", "#d4b106", "#7a8694"];
const SHADES = { failing: "--bad", excused: "--warn", clamped: "--quiet", changed: "--link" };
const CONFIG = { responsive: true, displaylogo: false, modeBarButtons: [["zoom2d", "pan2d", "resetScale2d"]] };
const tone = (name) => getComputedStyle(document.documentElement).getPropertyValue(name).trim();
// Plotly reads tags and entities in its labels.
const asText = (text) => text.replace(/[&<>]/g, (c) => ({ "&": "&amp;", "<": "&lt;", ">": "&gt;" })[c]);
const short = (value, digits = 3) => String(Number(value.toPrecision(digits))).replace(/^(-?\d{6,})$/, (v) => Number(v).toExponential());

function axisOf({ width, precision, emin, largest }) {
  // Patterns are BigInts, since a Number would round float64's across the sign bit.
  const [sign, binade] = [1n << BigInt(width - 1), 2 ** (precision - 1)];
  return {
    sign,
    // Infinities and NaNs share one place, just past the largest float.
    place: (bits) => (bits >= sign ? -1 : 1) * Math.min(Number(bits % sign), largest + 1),
    isNumber: (bits) => bits % sign <= largest,
    value(place) {
      const field = Math.floor(Math.abs(place) / binade);
      const significand = (Math.abs(place) % binade) / binade + (field > 0);
      return Math.sign(place) * significand * 2 ** (emin + Math.max(field, 1) - 1);
    },
    placeOf(value) {
      const exponent = Math.max(Math.floor(Math.log2(Math.abs(value))), emin);
      return Math.sign(value) * (exponent - emin + Math.abs(value) / 2 ** exponent) * binade;
    },
  };
}

const overlap = ([a, b], [c, d]) => [a > c ? a : c, b < d ? b : d];

// The roundest number in each of about ten equal parts of the view.
function ticks(axis, [low, high]) {
  const step = (high - low) / 11;
  const values = [];
  for (let place = low + step / 2; place < high; place += step) {
    const [from, middle, to] = [-0.3, 0, 0.3].map((by) => axis.value(place + by * step));
    if (!Number.isFinite(middle)) continue;
    const power = Math.sign(middle) * 10 ** Math.round(Math.log10(Math.abs(middle)));
    const candidates = [0, 1, -1, power, ...[1, 2, 3, 4, 5, 6, 7, 8, 12].map((n) => Number(middle.toPrecision(n)))];
    values.push(candidates.find((value) => from <= value && value <= to) ?? middle);
  }
  return { tickvals: values.map(axis.placeOf), ticktext: values.map((value) => short(value, 12)) };
}

function points(axis, series) {
  const found = [];
  series.errors.forEach((error, index) => {
    const [start, stop] = [index, index + 1].map((i) => (BigInt(series.first) + BigInt(i)) << BigInt(series.shift));
    for (const span of series.spans) {
      const ends = overlap([start, stop - 1n], span.map(BigInt));
      if (ends[0] > ends[1] || !axis.isNumber(ends[0])) continue;
      const [from, to] = ends.map(axis.place).sort((a, b) => a - b);
      const label = `${short(axis.value(from), 6)} to ${short(axis.value(to), 6)}`;
      found.push({ x: from, error, label }, { x: to, error, label });
    }
  });
  return found.sort((a, b) => a.x - b.x);
}

function allowed(series, value) {
  const bound = series.bounds.find(({ range }) => range[0] <= value && value <= range[1]);
  return bound?.level ? bound.level + bound.growth * Math.abs(value) : null;
}

function layout(more) {
  const look = { gridcolor: tone("--rule"), zerolinecolor: tone("--rule"), automargin: true };
  return {
    ...more,
    paper_bgcolor: "rgba(0,0,0,0)",
    plot_bgcolor: "rgba(0,0,0,0)",
    font: { color: tone("--ink"), family: "system-ui, sans-serif" },
    margin: { l: 60, r: 10, t: 28, b: 30 },
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom" },
    xaxis: { ...look, ...more.xaxis },
    yaxis: { ...look, exponentformat: "e", ...more.yaxis },
  };
}

function drawLine(element, plot) {
  const axis = axisOf(plot.format);
  const all = plot.series.map((series) => points(axis, series));
  const places = all.flat().map((point) => point.x);
  const view = places.length ? [Math.min(...places) - 1, Math.max(...places) + 1] : [-1, 1];
  const largest = Math.max(0.5, ...all.flat().map((point) => point.error));
  const logarithmic = largest > 50;
  // A logarithmic axis has no zero, and an error below this is of no interest on one.
  const drawn = (error) => (logarithmic && error !== null ? Math.max(error, 0.1) : error);
  const traces = plot.series.flatMap((series, index) => {
    const [color, x] = [COLOURS[index % COLOURS.length], all[index].map((point) => point.x)];
    const shared = { x, legendgroup: String(index) };
    const limits = x.map((place) => allowed(series, axis.value(place)));
    return [
      {
        ...shared,
        name: asText(series.name),
        y: all[index].map((point) => drawn(point.error)),
        text: all[index].map((point) => `${point.error} ULP, from ${point.label}`),
        hovertemplate: "%{text}",
        mode: series.shift > 0 && !series.errors.includes(null) ? "lines" : "lines+markers",
        line: { color, width: 1.5 },
        marker: { size: 2 },
      },
      {
        ...shared,
        y: limits.map((limit) => (limit > 1000 * largest ? null : limit)),
        mode: "lines",
        line: { color, width: 1, dash: "dash" },
        hoverinfo: "skip",
        showlegend: false,
      },
    ];
  });
  const faint = 0.2 / Math.sqrt(plot.series.filter((series) => series.shaded.length).length);
  const shapes = plot.series.flatMap((series) =>
    series.shaded.flatMap(([first, last, kind]) => {
      const sides = [0n, axis.sign].map((zero) => overlap([BigInt(first), BigInt(last)], [zero, zero + axis.sign - 1n]));
      const color = tone(SHADES[kind]);
      // The outline keeps a single input visible.
      const look = { type: "rect", yref: "paper", y0: 0, y1: 1, layer: "below", fillcolor: color, line: { color, width: 2 } };
      return sides
        .filter(([a, b]) => a <= b)
        .map(([a, b]) => ({ ...look, x0: axis.place(a), x1: axis.place(b), opacity: b - a < (view[1] - view[0]) / 200 ? 0.7 : faint }));
    }),
  );
  const yaxis = { title: { text: "ULP" }, type: logarithmic ? "log" : "linear", rangemode: "tozero" };
  if (logarithmic) yaxis.dtick = Math.ceil(Math.log10(largest) / 6);
  Plotly.newPlot(element, traces, layout({ shapes, showlegend: true, xaxis: { range: view, ...ticks(axis, view) }, yaxis }), CONFIG);
  element.on("plotly_relayout", (change) => {
    if ("xaxis.tickvals" in change) return;
    const { tickvals, ticktext } = ticks(axis, element.layout.xaxis.range);
    Plotly.relayout(element, { "xaxis.tickvals": tickvals, "xaxis.ticktext": ticktext });
  });
}

function drawHeatMap(element, series, largest, [across, up]) {
  const logarithmic = largest > 50;
  const drawn = (error) => (logarithmic && error !== null ? Math.log10(Math.max(error, 0.1)) : error);
  const range = ([low, high]) => (low === high ? low : `${low} to ${high}`);
  const label = (error, column, row) =>
    `${across} ${range(series.x[column])}, ${up} ${range(series.y[row])}<br>${error === null ? "not checked" : `${error} ULP, ${series.failed[row][column].toLocaleString("en")} failed`}`;
  const failing = series.failed.flatMap((counts, y) => counts.flatMap((count, x) => (count ? [{ x, y }] : [])));
  const traces = [
    {
      type: "heatmap",
      z: series.errors.map((errors) => errors.map(drawn)),
      text: series.errors.map((errors, row) => errors.map((error, column) => label(error, column, row))),
      hovertemplate: "%{text}<extra></extra>",
      zmin: logarithmic ? -1 : 0,
      zmax: drawn(largest),
      colorscale: [[0, tone("--rule")], [0.35, "#8fc1ee"], [0.7, "#2f7ed8"], [1, "#5b2fb0"]],
      colorbar: { title: { text: "ULP" }, thickness: 12, outlinewidth: 0, tickprefix: logarithmic ? "1e" : "", dtick: logarithmic ? Math.ceil(drawn(largest) / 6) : undefined },
    },
    { x: failing.map(({ x }) => x), y: failing.map(({ y }) => y), mode: "markers", hoverinfo: "skip", marker: { symbol: "x", size: 6, color: tone("--bad") } },
  ];
  // A tick stands at a cell's lower edge.
  const axis = (bands, text) => {
    const places = [...bands.keys()].filter((index) => index % Math.ceil(bands.length / 8) === 0 && bands[index][0] !== "nan");
    const labels = (digits) => places.map((index) => (Number.isFinite(+bands[index][0]) ? short(+bands[index][0], digits) : bands[index][0]));
    const digits = [1, 2, 3, 4, 5].find((n) => new Set(labels(n)).size === places.length) ?? 6;
    const ticks = { tickvals: places.map((index) => index - 0.5), ticktext: labels(digits) };
    return { ...ticks, title: { text }, range: [-0.5, bands.length - 0.5], showgrid: false, zeroline: false };
  };
  Plotly.newPlot(element, traces, layout({ showlegend: false, xaxis: axis(series.x, across), yaxis: axis(series.y, up) }), { ...CONFIG, displayModeBar: false });
}

function drawHistogram(element, plot) {
  const used = Math.max(3, ...plot.series.map((series) => series.histogram.findLastIndex(Boolean) + 1));
  const traces = plot.series.map(({ name, edges, histogram }, index) => ({
    type: "bar",
    name: asText(name),
    x: ["correctly rounded", ...edges.map((edge, i) => (i + 1 < edges.length ? `${edge} to ${edges[i + 1]}` : `over ${edge}`))].slice(0, used),
    y: histogram.slice(0, used),
    marker: { color: COLOURS[index % COLOURS.length] },
    hovertemplate: "%{y:,} results",
  }));
  const most = Math.max(1, ...plot.series.flatMap((series) => series.histogram));
  const axes = { xaxis: { type: "category", title: { text: "ULP" } }, yaxis: { type: "log", range: [-0.3, Math.log10(most) + 0.3], title: { text: "results" }, fixedrange: true } };
  Plotly.newPlot(element, traces, layout({ ...axes, showlegend: plot.paired, bargap: 0.4 }), { ...CONFIG, displayModeBar: false });
}

function draw() {
  JSON.parse(document.getElementById("plots").textContent).forEach((plot, index) => {
    const section = document.querySelectorAll("section.plots")[index];
    if (plot.paired) {
      const largest = Math.max(0.5, ...plot.series.flatMap((series) => series.errors.flat()));
      section.querySelectorAll(".heat.plot").forEach((element, i) => drawHeatMap(element, plot.series[i], largest, plot.names));
    } else {
      drawLine(section.querySelector(".line.plot"), plot);
    }
    drawHistogram(section.querySelector(".histogram.plot"), plot);
  });
}

draw();
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
