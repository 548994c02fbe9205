// What all plots share: their look, their tooltip, and their answers to the pointer and the keys.

// The first few are unlike the red, amber and grey of the bands.
const COLOURS = ["#2f7ed8", "#14a38b", "#9467d8", "#22b8dc", "#8a9a1b", "#d6539b", "#e07b1a", "#a8683c", "#d4b106", "#7a8694"];
const LARGEST_LINEAR = 50; // Larger errors than this get a logarithmic scale.
const LEAST_LOGARITHMIC = 0.1; // Such a scale has no zero, and a smaller error is of no interest on it.
const CHARACTER_WIDTH = 7.5; // Of a tick's label, in pixels.
const AXIS_ROOM = 80; // About how many pixels of a plot's width lie outside its axes.
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowDown: [0, -1], ArrowUp: [0, 1] };
const ZOOMS = { "+": 0.5, "=": 0.5, "-": 2 };

const colourOf = (index) => COLOURS[index % COLOURS.length];
const tone = (name) => getComputedStyle(document.documentElement).getPropertyValue(name).trim();
// Plotly reads tags and entities in its labels.
const asText = (text) => text.replace(/[&<>]/g, (c) => ({ "&": "&amp;", "<": "&lt;", ">": "&gt;" })[c]);
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const greatest = (values, least) => values.reduce((a, b) => Math.max(a, b), least);

function short(value, digits = 4) {
  if (!Number.isFinite(value)) return String(value).replace("Infinity", "inf");
  const rounded = Number(value.toPrecision(digits));
  if (!Number.isFinite(rounded)) return value.toPrecision(digits);
  const isOrdinary = rounded === 0 || (Math.abs(rounded) >= 1e-4 && Math.abs(rounded) < 1e6);
  return isOrdinary ? String(rounded) : rounded.toExponential();
}

// A range, scaled by a factor about a place in it.
const scaled = (range, factor, about) => range.map((end) => about + (end - about) * factor);

// A chart draws itself again whenever its view changes. Each kind of chart defines:
//   figure()               Plotly's traces and layout for the current view.
//   read(point)            The tooltip's lines at a point, and the `x` and `y` ranges that they describe.
//   next(point, dx, dy)    The point that an arrow key leads to.
//   setView(x, y), reset() How it is zoomed, unless it cannot be.
// A point and a range are in the units of Plotly's axes. A `y` is left out where it has no meaning.
class Chart {
  hidden = new Set(); // The numbers of the series that are switched off.
  point = null;

  constructor(element, label) {
    this.element = element;
    Object.assign(element, { tabIndex: 0, role: "group", ariaLabel: label });
  }

  start() {
    const { element } = this;
    this.draw();
    this.cursor = Object.assign(document.createElement("div"), { className: "cursor", hidden: true });
    this.tooltip = Object.assign(document.createElement("div"), { className: "tooltip", role: "status" });
    element.append(this.cursor, this.tooltip);
    for (const event of ["pointermove", "pointerdown"]) element.addEventListener(event, (at) => this.show(this.pointAt(at)), true);
    element.addEventListener("pointerleave", (event) => event.pointerType === "mouse" && this.show(null));
    element.addEventListener("blur", () => this.show(null));
    element.addEventListener("keydown", (event) => this.press(event));
    element.on("plotly_relayout", (change) => this.follow(change));
    element.on("plotly_doubleclick", () => this.change(() => this.reset()));
    element.on("plotly_legendclick", ({ data, curveNumber }) => {
      this.toggle(Number(data[curveNumber].legendgroup));
      return false;
    });
    let width = element.clientWidth;
    new ResizeObserver(() => {
      if (width !== (width = element.clientWidth)) this.change(() => {});
    }).observe(element);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.draw());
  }

  reset() {}

  draw() {
    const { traces, layout } = this.figure();
    const look = { gridcolor: tone("--rule"), zerolinecolor: tone("--rule"), automargin: true, exponentformat: "e" };
    const styled = (axis) => ({ ...look, ...axis, title: { ...axis.title, standoff: 8 } });
    const whole = {
      ...layout,
      width: this.element.clientWidth,
      height: this.element.clientHeight,
      hovermode: false,
      paper_bgcolor: "rgba(0,0,0,0)",
      plot_bgcolor: "rgba(0,0,0,0)",
      font: { color: tone("--ink"), family: "system-ui, sans-serif" },
      margin: { l: 50, r: 16, t: 12, b: 30 },
      legend: { orientation: "h", x: 0, y: 1.02, yanchor: "bottom", itemdoubleclick: false },
      xaxis: styled(layout.xaxis),
      yaxis: styled(layout.yaxis),
    };
    Plotly.react(this.element, traces, whole, { displayModeBar: false, doubleClick: false, showTips: false });
  }

  change(alter) {
    alter();
    this.draw();
    this.show(null);
  }

  toggle(index) {
    this.change(() => this.hidden.delete(index) || this.hidden.add(index));
  }

  // The fields of a trace that tie it to its series in the legend.
  member(index, name) {
    return { name: asText(name), legendgroup: String(index), visible: this.hidden.has(index) ? "legendonly" : true };
  }

  get ranges() {
    return [this.element.layout.xaxis.range, this.element.layout.yaxis.range];
  }

  // The rectangle inside the axes.
  get area() {
    return this.element.querySelector(".nsewdrag").getBoundingClientRect();
  }

  // Takes up a zoom that Plotly has made.
  follow(change) {
    if (this.setView && Object.keys(change).some((key) => /^[xy]axis\.range/.test(key))) this.change(() => this.setView(...this.ranges));
  }

  pointAt({ clientX, clientY }) {
    const { left, bottom, width, height } = this.area;
    const shares = [(clientX - left) / width, (bottom - clientY) / height];
    if (shares.some((share) => share < 0 || share > 1)) return null;
    return this.ranges.map(([low, high], i) => low + shares[i] * (high - low));
  }

  press(event) {
    const { key } = event;
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const point = this.point ?? this.ranges.map(([low, high]) => (low + high) / 2);
    if (key in ARROWS) {
      const stride = event.shiftKey ? 10 : 1;
      this.show(this.next(point, ...ARROWS[key].map((by) => by * stride)));
    } else if (key in ZOOMS && this.setView) {
      this.show(this.zoom(point, ZOOMS[key]));
    } else if (key === "0") {
      this.change(() => this.reset());
    } else if (key >= "1" && key <= "9" && key.length === 1) {
      this.toggle(key - 1);
    } else {
      return;
    }
    event.preventDefault();
  }

  // Zooms about a point, and returns that point in the new view.
  zoom(point, factor) {
    this.change(() => this.setView(...this.ranges.map((range, i) => scaled(range, factor, point[i]))));
    return point;
  }

  show(point) {
    const reading = point && this.read(point);
    this.point = point;
    this.cursor.hidden = !reading;
    this.tooltip.replaceChildren(...(reading?.lines ?? []).map(tooltipLine));
    if (!reading) return;
    const [area, frame, [across, up]] = [this.area, this.element.getBoundingClientRect(), this.ranges];
    const share = (value, [low, high]) => clamp((value - low) / (high - low), 0, 1);
    const [left, right] = reading.x.map((x) => area.left - frame.left + share(x, across) * area.width);
    const [bottom, top] = (reading.y ?? up).map((y) => area.bottom - frame.top - share(y, up) * area.height);
    Object.assign(this.cursor.style, { left: `${left}px`, top: `${top}px`, width: `${right - left}px`, height: `${bottom - top}px` });
    // The tooltip stands beside the cursor where there is room, and always inside the chart.
    const { offsetWidth: width, offsetHeight: height } = this.tooltip;
    const beside = right + 8 + width <= frame.width ? right + 8 : left - 8 - width;
    const above = reading.y ? (top - height - 8 >= 0 ? top - height - 8 : bottom + 8) : top + 12;
    Object.assign(this.tooltip.style, { left: `${clamp(beside, 0, frame.width - width)}px`, top: `${above}px` });
  }
}

// Each word is a box of its own, so that no number is split across lines.
function tooltipLine(text) {
  const line = document.createElement("div");
  for (const word of text.split(" ")) line.append(Object.assign(document.createElement("span"), { textContent: word }), " ");
  return line;
}

// The most of some choices of ticks whose labels keep apart on an axis that is so many pixels long.
// `choose(n)` gives about n ticks, each with a `place` and a `text`.
function ticksThatFit(choose, [low, high], pixels, room = (text) => text.length * CHARACTER_WIDTH) {
  const apart = (a, b) => ((b.place - a.place) / (high - low)) * pixels >= (room(a.text) + room(b.text)) / 2 + 10;
  let ticks = [];
  for (let count = 12; count > 0; count--) {
    ticks = choose(count).filter(({ place }) => low <= place && place <= high);
    if (ticks.every((tick, i) => i === 0 || apart(ticks[i - 1], tick))) break;
  }
  return { tickvals: ticks.map((tick) => tick.place), ticktext: ticks.map((tick) => tick.text), tickangle: 0 };
}
