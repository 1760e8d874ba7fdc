// The order in which IDs were made, beside the order in which they sort.

import { madeMs } from "../logic/scene.js";
import { element, find, shape } from "./dom.js";

/** @import { Call, Scene } from "../logic/scene.js" */

/** As many as stay legible on a phone. */
const MOST_SHOWN = 30;

/** @param {Scene} scene */
export function drawOrder({ made, lanes, misplaced }) {
  find("order").hidden = misplaced === 0 || lanes[1].skew === 0;
  const firstInMs = (/** @type {Call[]} */ calls) =>
    calls.filter((call, at) => at === 0 || madeMs(call) > madeMs(calls[at - 1]));
  const kept = new Set(lanes.flatMap(({ calls }) => firstInMs(calls)));
  const shown = made.filter((call) => kept.has(call)).slice(0, MOST_SHOWN);
  const sorted = shown.toSorted((a, b) => Number(a.id - b.id));
  const kind = (/** @type {Call} */ call) => ({ class: lanes[call.lane].skew > 0 && "fast" });
  const letters = (/** @type {Call[]} */ calls) =>
    calls.map((call) => element("span", kind(call), lanes[call.lane].name));
  find("order-true").replaceChildren(...letters(shown));
  find("order-sorted").replaceChildren(...letters(sorted));
  find("order-lines").setAttribute("viewBox", `0 0 ${shown.length} 1`);
  find("order-lines").replaceChildren(
    ...shown.map((call, at) =>
      shape("line", { x1: at + 0.5, y1: 0, x2: sorted.indexOf(call) + 0.5, y2: 1, ...kind(call) }),
    ),
  );
  find("order-sample").textContent = shown.length < made.length ? `(${shown.length} of the IDs)` : "";
}
