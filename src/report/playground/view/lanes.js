// The timeline: a lane for each machine, a cell for each millisecond, and a chip for each ID.

import { decode } from "../logic/layout.js";
import { SPAN_MS, clockError, hasWaited, madeMs } from "../logic/scene.js";
import { counted, formatCount } from "../logic/text.js";
import { classes, element, find } from "./dom.js";

/** @import { Layout } from "../logic/layout.js" */
/** @import { Call, Lane, Scene } from "../logic/scene.js" */
/** @typedef {{ node: HTMLElement, first: number, count: number }} Chip Stands for a run of the scene's calls. */

/** A busier millisecond becomes one block, which keeps a burst as quick to draw as steady traffic. */
const MOST_CHIPS = 16;
const MILLISECONDS = Array.from({ length: SPAN_MS }, (_, ms) => ms);

/** @param {Call[]} calls One, or a block. @param {Lane} lane @param {Layout} layout */
function drawChip(calls, lane, layout) {
  const { id } = calls[0];
  const waited = calls.filter(hasWaited).length;
  const repeat = calls.every((call) => call.repeats);
  const marks = {
    repeat,
    repeated: !repeat && calls.some((call) => call.repeats ?? call.repeatedBy),
    waited,
    refused: id === null,
  };
  const sequence = id === null ? "×" : String(decode(layout, id).sequence);
  const single = id === null ? "no ID" : `sequence ${sequence}`;
  const what = calls.length > 1 ? counted(calls.length, "ID") : single;
  const label = [`Machine ${lane.name}`, `${madeMs(calls[0])} ms`, what, classes(marks)].filter(Boolean).join(", ");
  const attributes = { class: classes({ chip: true, block: calls.length > 1, ...marks }), "aria-label": label };
  const content = calls.length > 1 ? [formatCount(calls.length), element("small", {}, " IDs")] : [sequence];
  const isMixed = waited > 0 && waited < calls.length;
  const late = isMixed ? [element("small", { class: "late" }, `${formatCount(waited)} waited`)] : [];
  return element("button", { type: "button", tabindex: -1, ...attributes }, ...content, ...late);
}

/** Draws the scene, and gives its chips in the order of its calls. @param {Scene} scene @param {Layout} layout */
export function drawLanes(scene, layout) {
  /** @type {Chip[]} */
  const chips = [];
  let first = 0;
  /** @param {Lane} lane @param {number} ms */
  const drawCell = (lane, ms) => {
    const calls = lane.calls.filter((call) => madeMs(call) === ms);
    const nodes = (calls.length > MOST_CHIPS ? [calls] : calls.map((call) => [call])).map((run) => {
      const node = drawChip(run, lane, layout);
      chips.push({ node, first, count: run.length });
      first += run.length;
      return node;
    });
    const error = clockError(lane, ms);
    const clock = element(
      "span",
      { class: classes({ clock: true, wrong: error }) },
      element("i", {}, "clock "),
      `${ms + error}`,
    );
    const stall = element("span", { class: "stall" }, "wait");
    const jumps = error < clockError(lane, ms - 1);
    const content = [...(lane.skew || lane.jump ? [clock] : []), ...(nodes.length > 0 ? nodes : [stall])];
    return element("div", { class: classes({ cell: true, jumps }) }, ...content);
  };
  /** @param {Lane} lane */
  const drawLane = (lane) => {
    const shared = scene.lanes.some((other) => other !== lane && other.number === lane.number);
    const number = element("span", { class: classes({ wrong: shared }) }, `number ${lane.number}`);
    const hint = element("span", { class: "hint" }, lane.skew || lane.jump ? "its clock reads:" : "");
    const name = element("div", { class: "name" }, element("b", {}, `Machine ${lane.name}`), " ", number, hint);
    return element("div", { class: "lane" }, name, ...MILLISECONDS.map((ms) => drawCell(lane, ms)));
  };
  const ticks = MILLISECONDS.map((ms) => element("span", {}, `${ms}`, element("i", {}, " ms")));
  const axis = element(
    "div",
    { class: "lane axis", "aria-hidden": true },
    element("div", { class: "name" }, "True time", element("span", { class: "hint" }, "ms")),
    ...ticks,
  );
  find("lanes").replaceChildren(axis, ...scene.lanes.map(drawLane));
  return chips;
}

/**
 * The call that a key moves to, if the key is one of the timeline's.
 * @param {Scene} scene @param {number} from @param {string} key
 */
export function moveByKey({ calls }, from, key) {
  const here = calls[from];
  /** @param {number} lane @param {(call: Call) => boolean} test */
  const firstIn = (lane, test) => calls.findIndex((call) => call.lane === lane && test(call));
  /** @param {number} lane @param {(call: Call) => boolean} test */
  const lastIn = (lane, test) => calls.findLastIndex((call) => call.lane === lane && test(call));
  // Finds the call in another lane that is nearest to the same place in the same millisecond.
  const beside = (/** @type {number} */ lane) => {
    const place = from - firstIn(here.lane, (call) => madeMs(call) === madeMs(here));
    const start = firstIn(lane, (call) => madeMs(call) >= madeMs(here));
    return Math.min(
      start + place,
      lastIn(lane, (call) => madeMs(call) <= madeMs(here)),
    );
  };
  /** @type {Record<string, () => number>} */
  const moves = {
    ArrowLeft: () => from - 1,
    ArrowRight: () => from + 1,
    ArrowUp: () => beside(here.lane - 1),
    ArrowDown: () => beside(here.lane + 1),
    PageUp: () => lastIn(here.lane, (call) => madeMs(call) < madeMs(here)),
    PageDown: () => firstIn(here.lane, (call) => madeMs(call) > madeMs(here)),
    Home: () => firstIn(here.lane, () => true),
    End: () => lastIn(here.lane, () => true),
  };
  const to = moves[key]?.();
  return to === undefined || calls[to] ? to : from;
}
