// Numbers and times in words. Durations, counts and rates read as they do on the command line.

export const SECOND = 1000, MINUTE = 60 * SECOND, HOUR = 60 * MINUTE, DAY = 24 * HOUR;

/** @param {number} value */
const tenths = (value) => value.toFixed(1).replace(/\.0$/, "");

/**
 * A duration in its two largest units: 0.4s, 45s, 20m4s, 3h5m, 7d2h.
 * @param {number | null} value
 */
export function seconds(value) {
  if (value === null) return "?";
  if (value < 9.95) return `${tenths(Math.max(0, value))}s`;
  const whole = Math.round(value);
  if (whole < 60) return `${whole}s`;
  const [large, largeUnit, small, smallUnit] = whole < 3600 ? [60, "m", 1, "s"] : whole < 86400 ? [3600, "h", 60, "m"] : [86400, "d", 3600, "h"];
  const rest = Math.floor((whole % large) / small);
  return `${Math.floor(whole / large)}${largeUnit}${rest ? rest + smallUnit : ""}`;
}

/** @param {number} milliseconds */
export function duration(milliseconds) {
  return seconds(Math.round(milliseconds / SECOND));
}

const digits = new Intl.NumberFormat("en-US", { maximumFractionDigits: 2 });

/** @param {number | null} value */
export function number(value) {
  return value === null ? "?" : digits.format(value);
}

/** @param {number | null} perSecond */
export function rate(perSecond) {
  if (perSecond === null) return "?";
  return `${perSecond < 9.95 ? tenths(perSecond) : number(Math.round(perSecond))}/s`;
}

/**
 * @param {number} amount
 * @param {string} noun whose plural takes an s
 */
export function count(amount, noun) {
  return `${number(amount)} ${noun}${amount === 1 ? "" : "s"}`;
}

/** @param {string} name such as stuck_partition */
export function spaced(name) {
  return name.charAt(0).toUpperCase() + name.slice(1).replaceAll("_", " ");
}

/** @param {TopicPartition} p */
export function partitionName(p) {
  return `${p.topic}/${p.partition}`;
}

/** @param {Member} member */
export function memberName(member) {
  return member.instance_id || member.client_id || member.member_id;
}

export const compareNames = new Intl.Collator("en", { numeric: true }).compare;

export const clock = new Intl.DateTimeFormat("en-GB", { timeStyle: "medium" }).format;
export const date = new Intl.DateTimeFormat("en-GB", { day: "numeric", month: "short" }).format;
export const timeZone = new Intl.DateTimeFormat().resolvedOptions().timeZone;

/**
 * The local time, with the date unless it is today's.
 * @param {number} time
 */
export function moment(time) {
  return new Date(time).toDateString() === new Date().toDateString() ? clock(time) : `${date(time)} ${clock(time)}`;
}

/** @param {number} time */
export function iso(time) {
  return new Date(time).toISOString().replace(/\.\d+Z$/, "Z");
}

/**
 * Quotes a name so that a pasted command takes it as one plain argument.
 * @param {string} text
 */
export function shellWord(text) {
  return /^[\w.:/=,@-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

/** @param {string} text a command's last argument, which must not be taken for a flag */
export function operand(text) {
  return (text.startsWith("-") ? "-- " : "") + shellWord(text);
}
