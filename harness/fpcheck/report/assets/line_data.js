// The steps and bands of a plot along the input line, by value, and the views that suit them.

const NOTABLE = 0.05; // A smaller error, in ULP, draws the view only if no other is ten times as large.

// A step for each bucket of numbers, by rising value. Its `size` is null if it has no error.
function stepsOf(decoder, { cuts, lowest, highest }) {
  const steps = [];
  let index = 0;
  for (const cut of cuts) {
    const [first, last, shift] = cut.map(BigInt);
    for (let start = first; start <= last; start = ((start >> shift) + 1n) << shift, index++) {
      const end = start | ((1n << shift) - 1n);
      const ends = [start, end < last ? end : last];
      if (Number.isNaN(decoder.valueOf(start))) continue;
      const [[from, to]] = decoder.rangesOf(...ends);
      const [low, high] = [lowest?.[index] ?? null, highest[index]];
      const size = high === null ? null : Math.max(high, -low);
      steps.push({ from, to, low, high, size, values: ends.map(decoder.valueOf) });
    }
  }
  return steps.sort((a, b) => a.from - b.from || a.to - b.to);
}

// Bands of one kind that overlap are joined, so that their shades do not add up.
function bandsOf(decoder, { bands }) {
  const each = bands.flatMap(([first, last, kind]) => decoder.rangesOf(BigInt(first), BigInt(last)).map(([from, to]) => ({ from, to, kind })));
  const joined = [];
  for (const band of each.sort((a, b) => a.kind.localeCompare(b.kind) || a.from - b.from)) {
    const last = joined.at(-1);
    if (last?.kind === band.kind && band.from < last.to) last.to = Math.max(last.to, band.to);
    else joined.push(band);
  }
  return joined;
}

// The ends of a range, in at least so many digits, and in as many as tell them apart.
function endsText([low, high], least) {
  let digits = least;
  while (digits < 17 && short(low, digits - 1) === short(high, digits - 1)) digits++;
  return [short(low, digits), short(high, digits)];
}

function inputsText({ values }) {
  const [low, high = low] = values.filter((value) => !Number.isNaN(value)).toSorted((a, b) => a - b);
  return low === high ? short(low, Math.fround(low) === low ? 9 : 17) : endsText([low, high], 6).join(" to ");
}

// The number of the step that holds a value, or else of the last one below it.
const stepAt = (steps, value) => steps.findLastIndex((step) => step.from <= value);

// The tolerance at a value in ULP, or null if it has no line there.
function allowedAt(bounds, value) {
  const bound = bounds.find(({ range }) => range[0] <= value && value <= range[1]);
  return bound?.level ? bound.level + bound.growth * Math.abs(value) : null;
}

// A view that holds some steps and bands. Its `floor` gives little room to the binades around
// zero that have none of them.
function viewOf(stretches, emin) {
  const range = [-greatest(stretches.map(({ from }) => -from), -Infinity), greatest(stretches.map(({ to }) => to), -Infinity)];
  const nearest = stretches.filter(({ from, to }) => from || to).map(({ from, to }) => -Math.min(Math.abs(from), Math.abs(to)));
  return { range, floor: nearest.length ? Math.max(exponentOf(greatest(nearest, -Infinity)), emin) : emin };
}

// The steps and bands that a plot opens on. It is empty if there is no error at all.
function notable(series) {
  const steps = series.flatMap((each) => each.steps);
  const least = Math.min(NOTABLE, greatest(steps.map((step) => step.size), 0) / 10);
  const bands = series.flatMap((each) => each.bands).filter((band) => band.kind !== "clamped");
  return [...steps.filter((step) => step.size > 0 && step.size >= least), ...bands];
}
