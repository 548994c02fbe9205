// The plot of errors along the input line.

const SHADES = { failing: "--bad", excused: "--warn", clamped: "--quiet", changed: "--ink" };
const BAR = 0.016; // The height of a band's cap, and of a bar that marks a change.
const NARROW = 3; // A band of fewer pixels is drawn that wide, and stronger.

class LinePlot extends Chart {
  constructor(element, form, plot) {
    super(element, `Errors along the input line, in ${plot.title}`);
    this.format = plot.format;
    this.decoder = decoderOf(plot.format);
    this.series = plot.series.flatMap(({ name, errors }, index) =>
      errors ? [{ name, index, bounds: errors.bounds, steps: stepsOf(this.decoder, errors), bands: bandsOf(this.decoder, errors) }] : [],
    );
    this.controls = form.elements;
    const steps = this.series.flatMap((series) => series.steps);
    this.everything = steps.length ? steps : [{ from: -this.decoder.top, to: this.decoder.top }];
    this.reset();
    this.connect(form);
  }

  connect(form) {
    const { signed, linear, from, to, errors, failures, all } = this.controls;
    const failing = (series) => series.flatMap((each) => each.bands).filter((band) => band.kind === "failing");
    failures.hidden = failing(this.series).length === 0;
    for (const box of [signed, linear]) box.addEventListener("change", () => this.change(() => {}));
    errors.addEventListener("click", () => this.change(() => this.reset()));
    failures.addEventListener("click", () => this.change(() => this.frame(failing(this.shown), 0.25)));
    all.addEventListener("click", () => this.change(() => this.frame(this.everything)));
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      const range = [from, to].map((input) => (input.value.trim() ? Number(input.value.replace(/inf$/, "Infinity")) : NaN));
      if (range[0] < range[1]) return this.change(() => this.setRange(range));
      to.setCustomValidity("Give two numbers, the lower one first.");
      to.reportValidity();
    });
    form.addEventListener("input", () => to.setCustomValidity(""));
  }

  get shown() {
    return this.series.filter((series) => !this.hidden.has(series.index));
  }

  get axis() {
    const reach = Math.max(exponentOf(2 * Math.max(...this.range.map(Math.abs))), this.format.emin);
    return axisOf(this.controls.linear.checked ? reach : this.floor, this.format.precision);
  }

  // The width of a narrow band, in the units of the axis.
  get slack() {
    const [[low, high]] = this.ranges;
    return ((high - low) / this.area.width) * NARROW;
  }

  reset() {
    this.frame(notable(this.shown));
  }

  // Shows some steps and bands, or everything if there are none, with a share of their width on each side.
  frame(stretches, margin = 0) {
    const { range, floor } = viewOf(stretches.length ? stretches : this.everything, this.format.emin);
    const axis = axisOf(floor, this.format.precision);
    const [low, high] = range.map(axis.placeOf);
    const room = Math.max((high - low) * margin, low === high ? Math.max(4, Math.abs(high) * 2 ** -48) : 0);
    this.floor = floor;
    this.setRange([low - room, high + room].map(axis.valueAt));
  }

  setRange(range) {
    const edge = Math.min(2 * this.decoder.top, Number.MAX_VALUE);
    const [low, high] = range.map((end) => clamp(end, -edge, edge));
    if (low < high) this.range = [low, high];
  }

  setView(across) {
    this.setRange(across.map(this.axis.valueAt));
  }

  // A linear axis changes its scale with the view, so the point is kept by its value.
  zoom(point, factor) {
    const value = this.axis.valueAt(point[0]);
    super.zoom(point, factor);
    return [this.axis.placeOf(value), 0];
  }

  // An arrow moves by a step, or by a few pixels where steps are narrower.
  next([x], dx) {
    if (!this.shown.length) return null;
    const { steps } = this.shown.reduce((a, b) => (b.steps.length > a.steps.length ? b : a));
    const [here, there] = [x, x + dx * this.slack].map((place) => stepAt(steps, this.axis.valueAt(place)));
    const step = steps[clamp(dx > 0 ? Math.max(here + dx, there) : Math.min(here + dx, there), 0, steps.length - 1)];
    if (!step) return null;
    const value = step.from / 2 + step.to / 2;
    const [place, [low, high]] = [this.axis.placeOf(value), this.ranges[0]];
    if (place < low || place > high) this.change(() => this.setView([place - (high - low) / 2, place + (high - low) / 2]));
    return [this.axis.placeOf(value), 0];
  }

  read([x]) {
    const { axis, slack } = this;
    const value = axis.valueAt(x);
    const distance = ({ from, to }) => Math.max(axis.placeOf(from) - x, x - axis.placeOf(to), 0);
    const lines = [];
    let [heading, extent] = [null, [x, x]];
    for (const { name, steps, bands } of this.shown) {
      const below = stepAt(steps, value);
      const [step] = steps.slice(Math.max(below, 0), below + 2).sort((a, b) => distance(a) - distance(b));
      if (!step || (distance(step) > slack && (below < 0 || below === steps.length - 1))) continue;
      if (heading !== (heading = `x ${inputsText(step)}`)) lines.push(heading);
      extent = [step.from, step.to].map(axis.placeOf);
      const kinds = new Set(bands.filter((band) => distance(band) <= slack).map((band) => band.kind));
      lines.push([`${name}: ${this.errorText(step)}`, ...kinds].join(", "));
    }
    return lines.length ? { lines, x: extent } : null;
  }

  errorText({ low, high, size }) {
    if (size === null) return "no error measured";
    const signed = (error) => (error > 0 ? "+" : "") + short(error);
    return this.controls.signed.checked && low !== null ? `${signed(low)} to ${signed(high)} ULP` : `largest error ${short(size)} ULP`;
  }

  figure() {
    const { axis, range } = this;
    const { signed, linear, from, to } = this.controls;
    [from.value, to.value] = endsText(range, 4);
    const ends = range.map(axis.placeOf);
    const view = scaled(ends, 1.01, (ends[0] + ends[1]) / 2); // This leaves room for a band at either end.
    const pixels = this.element.clientWidth - AXIS_ROOM;
    const inView = (stretch) => stretch.to >= range[0] && stretch.from <= range[1];
    const steps = this.shown.flatMap((series) => series.steps).filter(inView);
    const largest = greatest(steps.map((step) => step.size), 0) || 0.5;
    const logarithmic = largest > LARGEST_LINEAR && !signed.checked && !linear.checked;
    const look = { axis, largest, logarithmic, inView, signed: signed.checked, spacing: (view[1] - view[0]) / pixels };
    const traces = this.series.flatMap((series) => this.tracesOf(series, look));
    const isSqueezed = !linear.checked && this.floor > this.format.emin && range[0] < 0 && range[1] > 0;
    const manner = linear.checked ? "x" : `x, by binade${isSqueezed ? ` beyond ±${short(2 ** this.floor, 1)}` : ""}`;
    const xaxis = { range: view, title: { text: manner }, ...ticksAlong(axis, view, pixels) };
    const yaxis = { title: { text: signed.checked ? "ULP, + away from zero" : "largest error, ULP" }, fixedrange: true, ...verticalScale(traces, look) };
    return { traces, layout: { shapes: this.shapes(look), showlegend: true, xaxis, yaxis } };
  }

  tracesOf({ name, index, steps, bounds }, { axis, largest, logarithmic, inView, signed, spacing }) {
    const [color, shared] = [colourOf(index), { ...this.member(index, name), mode: "lines" }];
    const seen = steps.filter(inView);
    const values = seen.flatMap((step) => [step.from, step.to].map((end) => clamp(end, ...this.range)));
    const x = values.map(axis.placeOf);
    const heights = (height) => seen.flatMap((step) => Array(2).fill(step.size === null ? null : height(step)));
    // A lone step that is narrower than a pixel would leave no line.
    const isLone = (step, i) => x[2 * i + 1] - x[2 * i] < spacing && [seen[i - 1], seen[i + 1]].every((other) => (other?.size ?? null) === null);
    const dots = seen.flatMap((step, i) => Array(2).fill(step.size !== null && isLone(step, i) ? 4 : 0));
    const line = (y, more) => ({ ...shared, x, y, line: { color, width: 1.5 }, ...(dots.includes(4) && { mode: "lines+markers", marker: { size: dots, opacity: 1, line: { width: 0 } } }), ...more });
    const limits = values.map((value) => allowedAt(bounds, value)).map((limit) => (limit > (logarithmic ? 1000 : 10) * largest ? null : limit));
    const dashed = (y) => ({ ...shared, x, y, line: { color, width: 1, dash: "dash" }, showlegend: false });
    // The legend lists only a trace that has a point.
    const entry = { ...shared, x: [null], y: [null], line: { color, width: 2 } };
    if (!signed) return [line(heights((step) => (logarithmic ? Math.max(step.size, LEAST_LOGARITHMIC) : step.size)), { showlegend: false }), dashed(limits), entry];
    const [highs, lows] = [heights((step) => (step.low === null ? null : step.high)), heights((step) => step.low)];
    const filling = { ...shared, ...outlines(x, highs, lows), fill: "toself", fillcolor: `${color}40`, line: { width: 0 }, showlegend: false };
    const edges = [highs, lows].map((y) => line(y, { showlegend: false, line: { color, width: 1 } }));
    return [filling, ...edges, dashed(limits), dashed(limits.map((limit) => limit && -limit)), entry];
  }

  shapes({ axis, inView, spacing }) {
    const banded = this.shown.filter((series) => series.bands.some(inView));
    const faint = 0.2 / Math.sqrt(banded.length);
    return banded.flatMap((series, row) =>
      series.bands.filter(inView).flatMap(({ from, to, kind }) => {
        const [low, high] = [from, to].map((end) => axis.placeOf(clamp(end, ...this.range)));
        const widening = Math.max(NARROW * spacing - (high - low), 0) / 2;
        const name = `${asText(series.name)}: ${kind}`;
        const bar = { type: "rect", name, x0: low - widening, x1: high + widening, yref: "paper", layer: "below", line: { width: 0 } };
        const [shade, cap] = [tone(SHADES[kind]), colourOf(series.index)];
        if (kind === "changed") return [{ ...bar, y0: row * BAR, y1: (row + 1) * BAR, fillcolor: shade, opacity: 0.8 }];
        return [
          { ...bar, y0: 0, y1: 1, fillcolor: shade, opacity: widening ? 0.5 : faint },
          { ...bar, y0: 1 - (row + 1) * BAR, y1: 1 - row * BAR, fillcolor: cap, opacity: 1 },
        ];
      }),
    );
  }
}

// The closed outlines between two lines, with a gap wherever they have one.
function outlines(x, highs, lows) {
  const points = [];
  for (let start = 0, stop = 0; start < x.length; start = stop + 1) {
    for (stop = start; stop < x.length && highs[stop] !== null; ) stop++;
    for (let i = start; i < stop; i++) points.push([x[i], highs[i]]);
    for (let i = stop - 1; i >= start; i--) points.push([x[i], lows[i]]);
    if (stop > start) points.push([null, null]);
  }
  return { x: points.map(([place]) => place), y: points.map(([, height]) => height) };
}

// A vertical axis that holds the traces, and leaves room for the caps and bars.
function verticalScale(traces, { largest, logarithmic, signed }) {
  const top = greatest(traces.filter((trace) => trace.visible === true).flatMap((trace) => trace.y), largest);
  if (!logarithmic) return { type: "linear", range: [signed ? -1.12 * top : -0.06 * top, 1.12 * top], zerolinecolor: tone("--quiet") };
  const [low, high] = [LEAST_LOGARITHMIC, top].map(Math.log10);
  return { type: "log", range: scaled([low, high], 1.14, (low + high) / 2), dtick: Math.ceil(high / 6) };
}
