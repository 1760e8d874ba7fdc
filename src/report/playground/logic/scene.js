// Machines that make Snowflake IDs for ten milliseconds, and what goes wrong.

import { NS_PER_MS, snowflake } from "./generators.js";

/** @import { Policy } from "./generators.js" */
/** @import { Layout } from "./layout.js" */

/**
 * @typedef {object} Settings
 * @property {number} machines
 * @property {number} rate Requests to each machine in a millisecond.
 * @property {number} burst Further requests to machine A, all at once.
 * @property {number} skew How many milliseconds fast machine B's clock is.
 * @property {number} jump How many milliseconds machine B's clock steps back.
 * @property {number} twins 1 if machine B has machine A's number.
 * @property {Policy} policy
 */

/**
 * One request for an ID. Times are true ones, from the start.
 * @typedef {object} Call
 * @property {number} lane
 * @property {number} askedNs
 * @property {number} madeNs
 * @property {bigint | null} id Null if the generator refused.
 * @property {Call} [repeats] The first call that got this ID.
 * @property {Call} [repeatedBy]
 */

/** @typedef {{ name: string, number: number, skew: number, jump: number, calls: Call[] }} Lane */
/** @typedef {ReturnType<typeof simulate>} Scene */

export const SPAN_MS = 10;
export const BURST_AT_MS = 2;
export const JUMP_AT_MS = 5;
const MS = Number(NS_PER_MS);

const STEADY = { machines: 3, rate: 3, burst: 0, skew: 0, jump: 0, twins: 0 };
export const CASES = [
  { title: "Steady traffic", settings: STEADY },
  { title: "A burst", settings: { ...STEADY, burst: 5000 } },
  { title: "A fast clock", settings: { ...STEADY, rate: 1, skew: 2 } },
  { title: "Same number twice", settings: { ...STEADY, twins: 1 } },
  { title: "Clock jumps back", settings: { ...STEADY, jump: 3 } },
];

/** The millisecond in which a call returned. @param {Call} call */
export function madeMs(call) {
  return Math.floor(call.madeNs / MS);
}

/** @param {Call} call */
export function hasWaited(call) {
  return call.madeNs > call.askedNs;
}

/** How many milliseconds ahead a machine's clock is, at a true time. @param {Lane} lane @param {number} ms */
export function clockError(lane, ms) {
  return lane.skew - (ms >= JUMP_AT_MS ? lane.jump : 0);
}

/** Request times, evenly spaced with the machines taking turns. @param {Settings} settings @param {number} lane */
function requestTimes({ machines, rate, burst }, lane) {
  const turn = (lane + 1) / (machines + 1);
  const steady = Array.from({ length: SPAN_MS * rate }, (_, index) => Math.floor(((index + turn) * MS) / rate));
  return steady.concat(Array(lane === 0 ? burst : 0).fill(BURST_AT_MS * MS)).sort((a, b) => a - b);
}

/** @param {Settings} settings @param {number} index @param {Layout} layout @param {bigint} startMs @returns {Lane} */
function runMachine(settings, index, layout, startMs) {
  const { skew, jump, twins } = index === 1 ? settings : STEADY;
  /** @type {Lane} */
  const lane = { name: String.fromCharCode(65 + index), number: index + 1 - twins, skew, jump, calls: [] };
  let nowNs = 0;
  const clock = {
    unixNs: () => startMs * NS_PER_MS + BigInt(nowNs + clockError(lane, nowNs / MS) * MS),
    wait: (/** @type {bigint} */ ns) => void (nowNs += Number(ns)),
  };
  const generate = snowflake(layout, BigInt(lane.number), clock, settings.policy);
  for (const askedNs of requestTimes(settings, index)) {
    nowNs = Math.max(nowNs, askedNs);
    const id = generate();
    lane.calls.push({ lane: index, askedNs, madeNs: nowNs, id });
  }
  return lane;
}

/** Links each repeated ID to its first use, and counts the repeats. @param {Call[]} made In true order. */
function markRepeats(made) {
  /** @type {Map<string, Call>} Keyed by text, since engines hash these BigInts by their low bits, which barely vary. */
  const firsts = new Map();
  for (const call of made) {
    const key = String(call.id);
    call.repeats = firsts.get(key);
    if (call.repeats) call.repeats.repeatedBy ??= call;
    else firsts.set(key, call);
  }
  return made.length - firsts.size;
}

/** IDs that sort before one from an earlier millisecond. @param {(Call & { id: bigint })[]} made In true order. */
function countMisplaced(made) {
  let [ms, highest, highestBefore, misplaced] = [0, 0n, 0n, 0];
  for (const call of made) {
    if (madeMs(call) > ms) [ms, highestBefore] = [madeMs(call), highest];
    if (call.id < highestBefore) misplaced += 1;
    if (call.id > highest) highest = call.id;
  }
  return misplaced;
}

/** @param {Settings} settings @param {Layout} layout @param {bigint} startMs What a right clock reads at the start. */
export function simulate(settings, layout, startMs) {
  const lanes = Array.from({ length: settings.machines }, (_, index) => runMachine(settings, index, layout, startMs));
  const calls = lanes.flatMap((lane) => lane.calls);
  const made = /** @type {(Call & { id: bigint })[]} */ (calls.filter((call) => call.id !== null));
  made.sort((a, b) => a.madeNs - b.madeNs);
  return {
    lanes,
    calls,
    made,
    repeated: markRepeats(made),
    misplaced: countMisplaced(made),
    refused: calls.length - made.length,
    waited: made.filter(hasWaited).length,
  };
}
