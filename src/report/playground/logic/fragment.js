// The page's whole state, and its spelling after the `#` of a link.

import { ROWS } from "./fleet.js";
import { toFlags } from "./layout.js";
import { CASES } from "./scene.js";
import { formatCount, quote } from "./text.js";

/** @import { Preset } from "./layout.js" */
/** @import { Settings } from "./scene.js" */
/** @import { Engine } from "./splits.js" */

/**
 * @typedef {Settings & {
 *   pick: number, layout: string, epoch: string, tick: string, id: string, as: string,
 *   engine: Engine, writers: number, rows: number, at: string,
 * }} State `pick` is the chosen call, from 1, or 0 for the page's choice. `as` is the preset that reads `id`, or empty
 * for the designer's layout. `at` is the section to open at.
 */

/** @type {Record<string, [number, number]>} */
export const RANGES = {
  machines: [2, 6],
  rate: [1, 12],
  burst: [0, 10_000],
  skew: [0, 5],
  jump: [0, 5],
  twins: [0, 1],
  pick: [0, 20_000],
  writers: [1, 40],
  rows: [0, ROWS],
};
/** @type {Record<string, string[]>} */
const CHOICES = {
  policy: ["trust", "wait", "refuse"],
  engine: ["mysql", "postgres"],
  at: ["ids", "design", "decode", "trees"],
};
const LONGEST_TEXT = 1000;

/** @param {Preset} layout The default one. @returns {State} */
export function initialState(layout) {
  const timeline = { ...CASES[0].settings, pick: 0 };
  const design = { ...toFlags(layout), id: "", as: "" };
  return { ...timeline, policy: "trust", ...design, engine: "mysql", writers: 1, rows: ROWS, at: "ids" };
}

/** Writes the settings that differ from the initial state. @param {State} state @param {State} initial */
export function writeFragment(state, initial) {
  const changed = Object.entries(state).filter(([key, value]) => value !== initial[/** @type {keyof State} */ (key)]);
  const query = new URLSearchParams(changed.map(([key, value]) => [key, String(value)]));
  return String(query).replaceAll("%3A", ":").replaceAll("%2C", ",");
}

/**
 * What a setting must be, if `text` is not that.
 * @param {string} key @param {string} text @param {Record<string, string[]>} choices
 */
function unmetRule(key, text, choices) {
  if (key in RANGES) {
    const [least, most] = RANGES[key];
    const fits = /^\d+$/.test(text) && Number(text) >= least && Number(text) <= most;
    return fits ? null : `a whole number from ${least} to ${formatCount(most)}`;
  }
  if (key in choices) return choices[key].includes(text) ? null : `one of ${choices[key].join(", ")}`;
  return text.length <= LONGEST_TEXT ? null : `at most ${formatCount(LONGEST_TEXT)} characters`;
}

/**
 * Reads the valid settings of a link, and lists a problem for each invalid one.
 * @param {string} fragment Without its `#`. @param {State} initial @param {Preset[]} presets
 */
export function readFragment(fragment, initial, presets) {
  const settings = new URLSearchParams(CHOICES.at.includes(fragment) ? `at=${fragment}` : fragment);
  const named = presets.find(({ name }) => name === settings.get("layout"));
  if (named) settings.delete("layout");
  const state = { ...initial, ...(named && toFlags(named)) };
  const choices = { ...CHOICES, as: presets.map(({ name }) => name) };
  const problems = [];
  for (const [key, text] of settings) {
    const need = Object.hasOwn(initial, key) && unmetRule(key, text, choices);
    if (!Object.hasOwn(initial, key)) problems.push(`There is no setting called ${quote(key)}.`);
    else if (need) problems.push(`${quote(key)} must be ${need}, not ${quote(text)}.`);
    else Object.assign(state, { [key]: key in RANGES ? Number(text) : text });
  }
  return { state, problems };
}
