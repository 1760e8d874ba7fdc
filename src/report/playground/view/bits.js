// One ID's 64 bits, grouped by field, each with what it means.

import { decode, readField, width } from "../logic/layout.js";
import { formatInstant } from "../logic/text.js";
import { element } from "./dom.js";

/** @import { Layout } from "../logic/layout.js" */

/** @param {string} role @param {string} name @param {number} bits @param {bigint} value @param {string} meaning */
function group(role, name, bits, value, meaning) {
  return element(
    "div",
    { class: `group ${role}`, style: `flex-grow: ${bits}` },
    element("code", { "aria-hidden": true }, value.toString(2).padStart(bits, "0")),
    element("p", {}, element("span", {}, name), " ", element("b", {}, meaning)),
  );
}

/** @param {Layout} layout @param {bigint} id */
export function drawBits(layout, id) {
  const used = width(layout.fields);
  const time = layout.fields.find(({ role }) => role === "time");
  const groups = layout.fields.map((field) => {
    const value = readField(field, id);
    const timeMeaning = field === time ? formatInstant(decode(layout, id).unixMs) : "continued";
    return group(field.role, field.name, field.bits, value, field.role === "time" ? timeMeaning : String(value));
  });
  const unused = used < 64 ? [group("unused", "unused", 64 - used, id >> BigInt(used), "")] : [];
  return element("div", { class: "bits" }, ...unused, ...groups);
}
