// The plot of how many results have each size of error.

class Histogram extends Chart {
  constructor(element, plot) {
    super(element, `Results by error, in ${plot.title}`);
    this.series = plot.series;
    const used = Math.max(3, ...plot.series.map((series) => series.histogram.findLastIndex(Boolean) + 1));
    const { edges } = plot.series[0];
    // In a directed mode, a misrounded result may be less than half an ULP off.
    const bins = edges.map((edge, i) => (i + 1 === edges.length ? `over ${edge}` : `${i ? edge : "up"} to ${edges[i + 1]}`));
    this.bins = ["correctly rounded", ...bins].slice(0, used);
  }

  binAt(x) {
    return clamp(Math.round(x), 0, this.bins.length - 1);
  }

  next([x], dx) {
    return [this.binAt(this.binAt(x) + dx), 0];
  }

  read([x]) {
    const bin = this.binAt(x);
    const shown = this.series.filter((_, index) => !this.hidden.has(index));
    const counts = shown.map(({ name, histogram }) => `${name}: ${(histogram[bin] ?? 0).toLocaleString("en")} results`);
    return { lines: [bin ? `misrounded, ${this.bins[bin]} ULP` : this.bins[bin], ...counts], x: [bin - 0.5, bin + 0.5] };
  }

  figure() {
    const traces = this.series.map(({ name, histogram }, index) => ({
      ...this.member(index, name),
      type: "bar",
      x: this.bins,
      y: histogram.slice(0, this.bins.length),
      marker: { color: colourOf(index) },
    }));
    const top = Math.log10(greatest(this.series.flatMap((series) => series.histogram), 1));
    const isCrowded = (this.element.clientWidth - AXIS_ROOM) / this.bins.length < 100;
    const xaxis = { type: "category", title: { text: "ULP" }, fixedrange: true, dtick: 1, tickangle: isCrowded ? -60 : 0 };
    const yaxis = { type: "log", range: [-0.3, top + 0.3], dtick: Math.max(Math.ceil(top / 4), 1), title: { text: "results" }, fixedrange: true };
    return { traces, layout: { xaxis, yaxis, showlegend: true, bargap: 0.4 } };
  }
}
