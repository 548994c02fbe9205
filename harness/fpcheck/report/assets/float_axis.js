// The values of a format's bit patterns, and their places on an axis.

const exponentOf = (value) => Math.min(Math.floor(Math.log2(Math.abs(value))), 1023);

// Patterns are BigInts, since a Number would round float64's.
function decoderOf({ width, precision, emin, largestBits, integer, hasInfinity, hasNegativeZero }) {
  const [sign, largest, fraction] = [1n << BigInt(width - 1), BigInt(largestBits), BigInt(precision - 1)];
  function valueOf(bits) {
    if (integer) return Number(bits > largest ? bits - 2n * sign : bits);
    const [side, magnitude] = [bits >= sign ? -1 : 1, bits % sign];
    if (bits === sign && !hasNegativeZero) return NaN;
    if (magnitude > largest) return hasInfinity && magnitude === largest + 1n ? side * Infinity : NaN;
    const field = Number(magnitude >> fraction);
    const significand = Number(magnitude % (1n << fraction)) / 2 ** (precision - 1) + (field > 0);
    return side * significand * 2 ** (emin + Math.max(field, 1) - 1);
  }
  const top = valueOf(largest);
  return {
    valueOf,
    top,
    // The lowest and highest value of each sign among some patterns. Any beyond the largest float stand at it.
    rangesOf(first, last) {
      const halves = [[first, last < sign ? last : sign - 1n], [first > sign ? first : sign, last]];
      const finite = (bits) => (Number.isFinite(valueOf(bits)) ? valueOf(bits) : bits >= sign ? -top : top);
      return halves.filter(([a, b]) => a <= b).map((ends) => ends.map(finite).sort((a, b) => a - b));
    },
  };
}

// An axis on which each binade is equally wide, apart from those under 2^floor, which share one
// binade's width. So it is linear up to twice that.
function axisOf(floor, precision) {
  const binade = 2 ** (precision - 1);
  return {
    linearUpTo: 2 * 2 ** floor,
    valueAt(place) {
      const field = Math.floor(Math.abs(place) / binade);
      const significand = (Math.abs(place) % binade) / binade + (field > 0);
      return Math.sign(place) * Math.min(significand * 2 ** (floor + Math.max(field, 1) - 1), Number.MAX_VALUE);
    },
    placeOf(value) {
      const exponent = Math.max(exponentOf(value), floor);
      return Math.sign(value) * (exponent - floor + Math.abs(value) / 2 ** exponent) * binade;
    },
  };
}

// The multiples of a round step, of which about so many lie in a range.
function evenValues([low, high], count) {
  const least = high / count - low / count;
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= least);
  return Array.from({ length: count + 1 }, (_, i) => (Math.ceil(low / step) + i) * step).filter(Number.isFinite);
}

// The roundest number in each of about so many equal parts of a range. Zero is in the middle of one.
function roundValues(axis, range, count) {
  const [low, high] = range.map(axis.placeOf);
  const step = (high - low) / count;
  return Array.from({ length: count + 1 }, (_, i) => {
    const [from, middle, to] = [-0.3, 0, 0.3].map((by) => axis.valueAt((Math.ceil(low / step) + i + by) * step));
    const power = Math.sign(middle) * 10 ** Math.round(Math.log10(Math.abs(middle)));
    const candidates = [0, 1, -1, power, ...[1, 2, 3].map((digits) => Number(middle.toPrecision(digits)))];
    return candidates.find((value) => from <= value && value <= to) ?? middle;
  });
}

function ticksAlong(axis, view, pixels) {
  const range = view.map(axis.valueAt);
  const [least, most] = range.map(Math.abs).sort((a, b) => a - b);
  const isEven = most <= axis.linearUpTo || (range[0] < 0 === range[1] < 0 && most <= 4 * least);
  const values = (count) => (isEven ? evenValues(range, count) : roundValues(axis, range, count));
  const choose = (count) => values(count).map((value) => ({ place: axis.placeOf(value), text: short(value, isEven ? 15 : 4) }));
  return ticksThatFit(choose, view, pixels);
}
