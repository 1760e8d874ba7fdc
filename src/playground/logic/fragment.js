// The page's whole state, and its spelling after the `#` of a link.

import { ROWS } from "./fleet.js";
import { spell } from "./layout.js";
import { CASES } from "./scene.js";
import { formatCount, quote } from "./text.js";

/** @import { Layout } from "./layout.js" */
/** @import { Settings } from "./scene.js" */
/** @import { Engine } from "./splits.js" */

/**
 * @typedef {Settings & {
 *   pick: number, layout: string, epoch: string, tick: string, id: string,
 *   engine: Engine, writers: number, rows: number, at: string,
 * }} State `pick` is the chosen call, from 1, or 0 for the page's choice. `at` is the section to open at.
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

/** @param {Layout} layout The default one. @returns {State} */
export function initialState(layout) {
  const timeline = { ...CASES[0].settings, pick: 0 };
  return { ...timeline, policy: "trust", ...spell(layout), id: "", engine: "mysql", writers: 1, rows: ROWS, at: "ids" };
}

/** Only what differs from the initial state. @param {State} state @param {State} initial */
export function writeFragment(state, initial) {
  const changed = Object.entries(state).filter(([key, value]) => value !== initial[/** @type {keyof State} */ (key)]);
  const query = new URLSearchParams(changed.map(([key, value]) => [key, String(value)]));
  return String(query).replaceAll("%3A", ":").replaceAll("%2C", ",");
}

/** What a setting must be, if `text` is not that. @param {string} key @param {string} text */
function unmet(key, text) {
  if (key in RANGES) {
    const [least, most] = RANGES[key];
    const fits = /^\d+$/.test(text) && Number(text) >= least && Number(text) <= most;
    return fits ? null : `a whole number from ${least} to ${formatCount(most)}`;
  }
  if (key in CHOICES) return CHOICES[key].includes(text) ? null : `one of ${CHOICES[key].join(", ")}`;
  return text.length <= LONGEST_TEXT ? null : `at most ${formatCount(LONGEST_TEXT)} characters`;
}

/** Takes what makes sense, and names the rest. @param {string} fragment Without its `#`. @param {State} initial */
export function readFragment(fragment, initial) {
  const state = { ...initial };
  const problems = [];
  for (const [key, text] of new URLSearchParams(CHOICES.at.includes(fragment) ? `at=${fragment}` : fragment)) {
    if (!Object.hasOwn(initial, key)) problems.push(`There is no setting called ${quote(key)}.`);
    else if (unmet(key, text)) problems.push(`${quote(key)} must be ${unmet(key, text)}, not ${quote(text)}.`);
    else Object.assign(state, { [key]: key in RANGES ? Number(text) : text });
  }
  return { state, problems };
}
