// The numbers in a protocol's JSON: swept values, encoded arrays, and what a person types.

/** An edit that cannot be made. Its text is a sentence for the user. */
export class Refusal extends Error {}

export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** Drop the rounding that sums of decimals carry. */
export const tidy = (value) => Number(value.toFixed(6)) + 0;

export const snap = (value, grid) => tidy(Math.round(value / grid) * grid);

export const isIncrement = (value) => typeof value === "object" && value?.first !== undefined;

export function inSweep(value, sweep) {
  if (Array.isArray(value)) return value[sweep];
  return isIncrement(value) ? value.first + sweep * value.step : value;
}

/** The plainest swept value that gives `valueIn(sweep)`: a number, an increment or a list. */
export function swept(sweeps, valueIn) {
  const values = Array.from({ length: sweeps }, (_, sweep) => tidy(valueIn(sweep)));
  const [first, second = first] = values;
  const step = tidy(second - first);
  if (values.some((value, sweep) => value !== tidy(first + sweep * step))) return values;
  return step ? { first, step } : first;
}

/** Set one sweep's value. An even series stays even: sweep 1 moves it, a later one respaces it. */
export function withSweep(value, sweep, wanted) {
  if (Array.isArray(value)) return value.with(sweep, wanted);
  if (!isIncrement(value)) return wanted;
  if (sweep === 0) return { ...value, first: wanted };
  return { ...value, step: tidy((wanted - value.first) / sweep) };
}

const decoded = new WeakMap();

/** The values of a list, or of an array of floats as the server encodes it. */
export function numbers(array) {
  if (Array.isArray(array)) return array;
  if (!decoded.has(array)) {
    const text = atob(array.base64);
    const bytes = new Uint8Array(text.length);
    for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
    decoded.set(array, new (array.dtype === "<f4" ? Float32Array : Float64Array)(bytes.buffer));
  }
  return decoded.get(array);
}

/** The first index at which rising `values` reach `value`. */
export function firstAtLeast(values, value) {
  let [low, high] = [0, values.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (values[middle] < value) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** Read a typed or pasted number, with a decimal point or a decimal comma. */
export function parseNumber(text) {
  const typed = text.trim().replace(/[−–]/g, "-");
  if (/^[+-]?[1-9]\d{0,2},\d{3}$/.test(typed)) {
    const [whole, decimal] = [typed.replace(",", ""), typed.replace(",", ".")];
    throw new Refusal(`'${typed}' could mean ${whole} or ${decimal}. Write one of those.`);
  }
  const value = Number(typed.replace(",", "."));
  if (!/^[-+.,\de]+$/i.test(typed) || !Number.isFinite(value)) {
    throw new Refusal(typed ? `'${typed}' is not a number.` : "A number is needed here.");
  }
  return value;
}

/** A number for a label, with a true minus sign. */
export const shown = (value, digits = 6) =>
  String(Number(value.toPrecision(digits))).replace(/^-/, "−");

export const shownTime = (ms) => (ms < 2000 ? `${shown(ms)} ms` : `${shown(ms / 1000)} s`);
