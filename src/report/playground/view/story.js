// What a scene shows, in words. Every figure comes from the scene.

import { width } from "../logic/layout.js";
import { BURST_AT_MS, JUMP_AT_MS, clockError, hasWaited, madeMs } from "../logic/scene.js";
import { counted, formatCount } from "../logic/text.js";

/** @import { Layout } from "../logic/layout.js" */
/** @import { Call, Scene, Settings } from "../logic/scene.js" */

/** @param {Settings} settings @param {Scene} scene */
function describeJump({ jump, policy }, { lanes }) {
  const { calls } = lanes[1];
  const start = `At ${JUMP_AT_MS} ms, B’s clock jumps back ${jump} ms.`;
  const stallNs = Math.max(...calls.map((call) => call.madeNs - call.askedNs));
  const refused = calls.filter((call) => call.id === null).length;
  if (stallNs > 0) return `${start} B stalls for ${(stallNs / 1e6).toFixed(1)} ms, until its clock catches up.`;
  if (refused > 0) return `${start} B refuses ${counted(refused, "request")}, until its clock catches up.`;
  if (policy === "trust" && jump > 1) return `${start} B trusts it, and counts through the same milliseconds again.`;
  return `${start} That is still the millisecond of its last ID, so B just counts on.`;
}

/** @param {Scene} scene @param {Layout} layout */
function describeBurst({ lanes }, layout) {
  const asked = lanes[0].calls.filter((call) => Math.floor(call.askedNs / 1e6) === BURST_AT_MS);
  const spilled = asked.filter((call) => madeMs(call) > BURST_AT_MS).length;
  const room = formatCount(2 ** width(layout.fields, "sequence"));
  const outcome = spilled > 0 ? `so ${formatCount(spilled)} must wait for a later one` : "so they fit";
  const demand = `At ${BURST_AT_MS} ms, A is asked for ${counted(asked.length, "ID")}.`;
  const queued = lanes[0].calls.filter(hasWaited).length - spilled;
  const queue = queued > 0 ? ` Behind them, ${counted(queued, "later request")} must wait too.` : "";
  return `${demand} A millisecond has room for ${room}, ${outcome}.${queue}`;
}

/** @param {Settings} settings @param {Scene} scene @param {Layout} layout */
export function describeScene(settings, scene, layout) {
  const sentences = [
    settings.burst > 0 && describeBurst(scene, layout),
    settings.skew > 0 && `B’s clock is ${settings.skew} ms fast, so its IDs sort after IDs that were made later.`,
    settings.twins > 0 && "B was given A’s number, so nothing tells their IDs apart.",
    settings.jump > 0 && describeJump(settings, scene),
  ];
  const steady =
    settings.rate > 1
      ? "Each machine counts 0, 1, 2… and starts again every millisecond."
      : "Each machine starts again from 0 every millisecond, so at this rate the sequence is always 0.";
  return sentences.filter(Boolean).join(" ") || steady;
}

/** @param {Call} call @param {Scene} scene */
export function describeCall(call, { lanes }) {
  const where = (/** @type {Call} */ other) => `${lanes[other.lane].name} at ${madeMs(other)} ms`;
  if (call.id === null) return `Refused by ${where(call)}: its clock is behind its last ID.`;
  const waitMs = (call.madeNs - call.askedNs) / 1e6;
  const error = clockError(lanes[call.lane], madeMs(call));
  const reading = error === 0 ? "" : `, when its clock read ${madeMs(call) + error} ms`;
  const made = `Made by ${where(call)}${reading}${waitMs > 0 ? `, after a wait of ${waitMs.toFixed(2)} ms` : ""}.`;
  if (call.repeats) return `${made} A repeat of the ID from ${where(call.repeats)}.`;
  return call.repeatedBy ? `${made} Made again by ${where(call.repeatedBy)}.` : made;
}
