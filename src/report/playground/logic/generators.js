// The generators, each given its clock and its entropy. These follow `src/generator`.

import { encode, width } from "./layout.js";

/** @import { Layout } from "./layout.js" */
/** @typedef {{ unixNs: () => bigint, wait: (ns: bigint) => void }} Clock */
/** @typedef {() => bigint} Entropy Gives 64 random bits. */
/** @typedef {"trust" | "wait" | "refuse"} Policy What to do when the clock is behind a tick that has been used. */

export const NS_PER_MS = 1_000_000n;
const LONGEST_WAIT_NS = 1000n * NS_PER_MS;

/**
 * A generator that gives null when it refuses. The clock must be within the layout's life.
 * @param {Layout} layout @param {bigint} machine @param {Clock} clock @param {Policy} policy
 * @returns {() => bigint | null}
 */
export function snowflake(layout, machine, clock, policy) {
  const idsPerTick = 1n << BigInt(width(layout.fields, "sequence"));
  const [epochNs, tickNs] = [layout.epochMs * NS_PER_MS, layout.tickMs * NS_PER_MS];
  const maxWaitNs = policy === "wait" ? LONGEST_WAIT_NS : 0n;
  let [lastTick, used] = [-1n, 0n];
  return () => {
    for (;;) {
      const elapsedNs = clock.unixNs() - epochNs;
      const tick = elapsedNs / tickNs;
      if (tick > lastTick || (tick < lastTick && policy === "trust")) [lastTick, used] = [tick, 0n];
      if (tick === lastTick && used < idsPerTick) return encode(layout, { time: tick, machine, sequence: used++ });
      if (lastTick * tickNs - elapsedNs > maxWaitNs) return null;
      clock.wait((used < idsPerTick ? lastTick : lastTick + 1n) * tickNs - elapsedNs);
    }
  };
}

/**
 * The millisecond, a 20-bit counter that starts at random, and 54 random bits.
 * @param {Clock} clock @param {Entropy} entropy
 */
export function uuidV7(clock, entropy) {
  let word = 0n;
  return () => {
    const unixMs = clock.unixNs() / NS_PER_MS;
    word += 1n;
    if (word >> 20n < unixMs) word = (unixMs << 20n) | (entropy() >> 45n);
    const high = ((word >> 20n) << 16n) | 0x7000n | ((word >> 8n) & 0xfffn);
    return (high << 64n) | (2n << 62n) | ((word & 0xffn) << 54n) | (entropy() >> 10n);
  };
}

const VERSION_AND_VARIANT = (0xfn << 76n) | (3n << 62n);

/** @param {Entropy} entropy */
export function uuidV4(entropy) {
  const bytes = new DataView(new ArrayBuffer(8));
  // Rust lays the random words out low byte first.
  const reversed = () => {
    bytes.setBigUint64(0, entropy(), true);
    return bytes.getBigUint64(0);
  };
  return () => ((reversed() | (reversed() << 64n)) & ~VERSION_AND_VARIANT) | (4n << 76n) | (2n << 62n);
}

export function autoIncrement() {
  let last = 0n;
  return () => ++last;
}
