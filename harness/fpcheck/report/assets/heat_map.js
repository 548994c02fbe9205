// The plot of errors over two arguments. A place on an axis is the number of a cell.

const SCALE_ROOM = 170; // About how many pixels of a heat map's width lie outside its axes.

class HeatMap extends Chart {
  // `top` is the largest error of the maps that share its colours.
  constructor(element, plot, { name, errors }, top) {
    super(element, `Largest errors of ${name}, in ${plot.title}`);
    Object.assign(this, { errors, top, names: plot.names, cells: [errors.x, errors.y] });
    this.reset();
  }

  reset() {
    this.view = this.cells.map((cells) => [-0.5, cells.length - 0.5]);
  }

  // A view is of whole cells, so that it always has a tick.
  setView(...ranges) {
    this.view = ranges.map(([low, high], i) => {
      const last = this.cells[i].length - 1;
      const first = clamp(Math.floor(low + 0.75), 0, last);
      return [first - 0.5, clamp(Math.ceil(high - 0.75), first, last) + 0.5];
    });
  }

  cellAt(point) {
    return point.map((place, i) => clamp(Math.round(place), this.view[i][0] + 0.5, this.view[i][1] - 0.5));
  }

  next(point, ...by) {
    const cell = this.cellAt(point).map((place, i) => clamp(place + by[i], 0, this.cells[i].length - 1));
    const shifts = cell.map((place, i) => place - this.cellAt(cell)[i]);
    if (shifts.some(Boolean)) this.change(() => this.setView(...this.view.map((range, i) => range.map((end) => end + shifts[i]))));
    return cell;
  }

  linesAt(column, row) {
    const [error, failed] = [this.errors.largest[row][column], this.errors.failed?.[row][column]];
    const failures = failed === undefined ? "" : `, ${failed.toLocaleString("en")} failed`;
    const where = `${this.names[0]} ${this.errors.x[column].label}, ${this.names[1]} ${this.errors.y[row].label}`;
    return [where, error === null ? "not checked" : `${short(error, 7)} ULP${failures}`];
  }

  read(point) {
    const cell = this.cellAt(point);
    const [x, y] = cell.map((place) => [place - 0.5, place + 0.5]);
    return { lines: this.linesAt(...cell), x, y };
  }

  axis(which, pixels, room) {
    const [range, cells] = [this.view[which], this.cells[which]];
    const [first, stop] = range.map((end) => end + 0.5);
    const choose = (count) => {
      const stride = 2 ** Math.ceil(Math.log2(Math.max((stop - first) / count, 1))); // So zero has a tick.
      const ticks = cells.map(({ tick, centred }, i) => ({ place: centred ? i : i - 0.5, text: tick }));
      return ticks.slice(first, stop).filter((_, i) => i % stride === 0);
    };
    const ticks = ticksThatFit(choose, range, pixels, room);
    return { ...ticks, range: [...range], ticks: "outside", title: { text: this.names[which] }, showgrid: false, zeroline: false };
  }

  figure() {
    const { largest, failed } = this.errors;
    const logarithmic = this.top > LARGEST_LINEAR;
    const drawn = (error) => (logarithmic && error !== null ? Math.log10(Math.max(error, LEAST_LOGARITHMIC)) : error);
    const failing = (failed ?? []).flatMap((counts, y) => counts.flatMap((count, x) => (count ? [{ x, y }] : [])));
    const powers = logarithmic ? { tickprefix: "1e", dtick: Math.ceil(drawn(this.top) / 6) } : {};
    const cells = {
      type: "heatmap",
      z: largest.map((errors) => errors.map(drawn)),
      text: largest.map((errors, row) => errors.map((_, column) => this.linesAt(column, row).join("<br>"))),
      zmin: drawn(0),
      zmax: drawn(this.top),
      colorscale: [0, 0.35, 0.7, 1].map((stop, i) => [stop, tone(`--heat-${i}`)]),
      colorbar: { title: { text: "ULP" }, thickness: 12, outlinewidth: 0, xpad: 4, ...powers },
    };
    // The outline keeps a mark visible on every colour.
    const size = clamp(this.element.clientWidth / 80, 5, 9);
    const marker = { symbol: "x", size, color: tone("--bad"), line: { color: tone("--page"), width: 0.7 } };
    const marks = { x: failing.map(({ x }) => x), y: failing.map(({ y }) => y), mode: "markers", marker };
    const { clientWidth, clientHeight } = this.element;
    const [xaxis, yaxis] = [this.axis(0, clientWidth - SCALE_ROOM), this.axis(1, clientHeight - AXIS_ROOM, () => 20)];
    return { traces: [cells, marks], layout: { showlegend: false, xaxis, yaxis } };
  }
}
