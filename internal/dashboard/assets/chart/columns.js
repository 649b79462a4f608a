// Arithmetic on the history's columns, in which a null is a gap.

/** @param {Numbers} values */
export function peakOf(values) {
  /** @type {number | null} */
  let peak = null;
  for (const value of values) if (value !== null && (peak === null || value > peak)) peak = value;
  return peak;
}

/**
 * The runs of equal items, each as [first, one past the last, the item].
 * @template Item
 * @param {Item[]} items
 */
export function runsIn(items) {
  /** @type {[number, number, Item][]} */
  const runs = [];
  items.forEach((item, i) => {
    const last = runs.at(-1);
    if (last && last[2] === item) last[1] = i + 1;
    else runs.push([i, i + 1, item]);
  });
  return runs;
}

/** @param {boolean[]} missing */
export function gapsIn(missing) {
  return runsIn(missing).filter(([, , isMissing]) => isMissing);
}

/**
 * Drops the last few points if they are empty only because their sweep is still to come. A longer gap stays.
 * @param {Numbers} values
 * @param {number} pending how many that can be
 */
export function withoutPending(values, pending) {
  const known = values.findLastIndex((value) => value !== null) + 1;
  return values.length - known <= pending ? values.slice(0, known) : values;
}

/**
 * A line that breaks at each gap. A lone point becomes a dot.
 * @param {Numbers} values
 * @param {(index: number) => number} x
 * @param {(value: number) => number} y
 * @param {number} [floor] closes each piece down to here, for filling
 */
export function linePath(values, x, y, floor) {
  return gapsIn(values.map((value) => value !== null)).map(([from, to]) => {
    const points = values.slice(from, to).map((value, i) => `${x(from + i).toFixed(1)} ${y(value ?? 0).toFixed(1)}`).join("L");
    return floor === undefined ? `M${points}h0` : `M${points}V${floor}H${x(from).toFixed(1)}z`;
  }).join("");
}
