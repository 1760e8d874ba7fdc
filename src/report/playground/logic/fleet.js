// Writers that make keys for one table, at the rate and skew of a typical fleet.

import { NS_PER_MS, autoIncrement, snowflake, uuidV4, uuidV7 } from "./generators.js";

/** @import { Clock, Entropy } from "./generators.js" */
/** @import { Layout } from "./layout.js" */
/** @typedef {{ writer: number, unixNs: bigint }} Request A row, with what its writer's clock reads. */

/** UUIDv4's fill swings as a tree grows. At this size it is near its long-run level in both engines. */
export const ROWS = 7500;
export const ROWS_PER_MS = 30;
export const SKEW_MS = 2;

/**
 * The same 32-bit numbers on every visit, so that a link shows the same trees: Marsaglia's xorshift.
 * @param {number} seed
 */
function seeded(seed) {
  let state = seed;
  return () => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return state >>> 0;
  };
}

/** @returns {Entropy} */
export function seededEntropy() {
  const next = seeded(0x2545f491);
  return () => (BigInt(next()) << 32n) | BigInt(next());
}

/**
 * Rows come at random to random writers, whose clocks are spread evenly over the skew in no order.
 * @param {number} writers @param {bigint} startMs @returns {Request[]}
 */
export function requests(writers, startMs) {
  const next = seeded(0x1f123bb5);
  const aheadMs = Array.from({ length: writers }, (_, step) => (SKEW_MS * step) / Math.max(1, writers - 1));
  for (let last = writers - 1; last > 0; last -= 1) {
    const pick = next() % (last + 1);
    [aheadMs[last], aheadMs[pick]] = [aheadMs[pick], aheadMs[last]];
  }
  let nowMs = 0;
  return Array.from({ length: ROWS }, () => {
    nowMs -= Math.log(next() / 2 ** 32) / ROWS_PER_MS;
    const writer = Math.floor((next() / 2 ** 32) * writers);
    return { writer, unixNs: startMs * NS_PER_MS + BigInt(Math.round((nowMs + aheadMs[writer]) * 1e6)) };
  });
}

/**
 * The key of each row. No writer is busy enough to wait.
 * @param {string} scheme @param {Request[]} rows @param {Layout} layout @param {Entropy} entropy
 */
export function makeKeys(scheme, rows, layout, entropy) {
  let nowNs = 0n;
  /** @type {Clock} */
  const clock = { unixNs: () => nowNs, wait: (ns) => void (nowNs += ns) };
  const counter = autoIncrement();
  /** @type {Record<string, (writer: number) => () => bigint | null>} */
  const builders = {
    "auto-increment": () => counter,
    snowflake: (writer) => snowflake(layout, BigInt(writer), clock, "wait"),
    "uuid-v7": () => uuidV7(clock, entropy),
    "uuid-v4": () => uuidV4(entropy),
  };
  /** @type {(() => bigint | null)[]} */
  const generators = [];
  return rows.map(({ writer, unixNs }) => {
    nowNs = unixNs;
    generators[writer] ??= builders[scheme](writer);
    return /** @type {bigint} */ (generators[writer]());
  });
}
