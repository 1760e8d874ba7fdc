// Decodes a pasted ID, under the designer's layout where it needs one.

import { decode, presetOf, spell } from "../logic/layout.js";
import { holds, plausible, readId } from "../logic/reading.js";
import { Mistake, attempt, formatDay, formatInstant } from "../logic/text.js";
import { drawBits } from "./bits.js";
import { designed, presetTitle } from "./designer.js";
import { button, element, find, showMistake, whenChanged } from "./dom.js";

/** @import { Layout } from "../logic/layout.js" */
/** @import { Reading } from "../logic/reading.js" */
/** @import { Page } from "./dom.js" */

/** From Discord's documentation. */
const EXAMPLE = { id: "175928847299117063", preset: "discord" };

/** @param {bigint} id @param {Layout | null} layout @param {Page} page */
function drawInteger(id, layout, page) {
  const preset = layout && presetOf(layout, page.presets);
  const others = plausible(id, page.presets, BigInt(Date.now())).filter((other) => other !== preset);
  const offers = others.map((other) =>
    button(`${presetTitle(other)}: ${formatDay(decode(other, id).unixMs)}`, () => {
      page.change(spell(other));
      find("decoded").focus({ preventScroll: true });
    }),
  );
  const hint = "A number does not say which layout made it. These also give a date in the past:";
  const alternatives =
    offers.length > 0 ? [element("p", { class: "small" }, hint), element("div", { class: "choices" }, ...offers)] : [];
  if (!layout) return [element("p", {}, "Correct the layout above to read this ID."), ...alternatives];
  const name = preset ? `the ${presetTitle(preset)} layout` : "your layout";
  const verdict = holds(layout, id)
    ? `Read with ${name}:`
    : `This ID has more bits than ${name}, so it was made with another.`;
  return [element("p", {}, verdict), drawBits(layout, id), ...alternatives];
}

/** @param {Reading} reading @param {Layout | null} layout @param {Page} page */
function drawReading({ kind, bits, unixMs }, layout, page) {
  const tsid = page.presets.find(({ name }) => name === "tsid");
  if (bits !== undefined && kind === "TSID" && tsid) {
    return [
      element("p", {}, element("b", {}, kind), ", read with its usual epoch and node width:"),
      drawBits(tsid, bits),
    ];
  }
  if (bits !== undefined) return drawInteger(bits, layout, page);
  const time =
    unixMs === undefined ? [". It holds no time to read."] : [", made at ", element("b", {}, formatInstant(unixMs))];
  return [element("p", {}, element("b", {}, kind), ...time)];
}

/** @param {Page} page */
export function decoder(page) {
  const example = page.presets.find(({ name }) => name === EXAMPLE.preset) ?? page.presets[0];
  find("example").addEventListener("click", () => page.change({ id: EXAMPLE.id, ...spell(example) }));
  const draw = whenChanged((/** @type {string[]} */ ...[id]) => {
    const reading = id.trim() === "" ? null : attempt(() => readId(id));
    showMistake("id", reading);
    const isRead = reading !== null && !(reading instanceof Mistake);
    find("decoded").replaceChildren(...(isRead ? drawReading(reading, designed(page.state()).layout, page) : []));
  });
  return () => {
    const { id, layout, epoch, tick } = page.state();
    draw(id, layout, epoch, tick);
  };
}
