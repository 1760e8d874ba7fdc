// Small helpers for the document. Text only ever enters it as text nodes and attribute values.

/** @import { State } from "../logic/fragment.js" */
/** @import { Preset } from "../logic/layout.js" */
/** @typedef {{ name: string, title: string, keyBytes: number }} Scheme */

/**
 * What each section of the page is given. A section returns a function that draws the current state.
 * @typedef {object} Page
 * @property {Preset[]} presets The first is the default.
 * @property {Scheme[]} schemes
 * @property {bigint} startMs When simulations start.
 * @property {() => State} state
 * @property {(changes: Partial<State>) => void} change
 * @property {(changes: Partial<State>) => void} go A change that the browser's Back button undoes.
 */

/** @typedef {Record<string, string | number | boolean>} Attributes An attribute set to false is left out. */

/** @param {string} id */
export function find(id) {
  const found = document.getElementById(id);
  if (!found) throw new Error(`the page has no #${id}`);
  return found;
}

/** @param {string} id */
export function findInput(id) {
  return /** @type {HTMLInputElement} */ (find(id));
}

/** @template {Element} E @param {E} node @param {Attributes} attributes */
function withAttributes(node, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== false) node.setAttribute(name, String(value));
  }
  return node;
}

/**
 * @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag @param {Attributes} attributes @param {(Node | string)[]} children
 */
export function element(tag, attributes, ...children) {
  const node = withAttributes(document.createElement(tag), attributes);
  node.append(...children);
  return node;
}

/** @param {string} tag @param {Attributes} attributes */
export function shape(tag, attributes) {
  return withAttributes(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes);
}

/** @param {string} label @param {() => void} action @param {Attributes} [attributes] */
export function button(label, action, attributes = {}) {
  const node = element("button", { type: "button", ...attributes }, label);
  node.addEventListener("click", action);
  return node;
}

/** The names of the classes that apply. @param {Record<string, unknown>} conditions */
export function classes(conditions) {
  return Object.keys(conditions)
    .filter((name) => conditions[name])
    .join(" ");
}

/** A figure above its name. @param {string} name @param {string} value @param {Attributes} [attributes] */
export function figure(name, value, attributes = {}) {
  return element("div", attributes, element("dt", {}, name), element("dd", {}, value));
}

/** Shows a field's mistake beneath it, or clears the last one. @param {string} id @param {unknown} outcome */
export function showError(id, outcome) {
  find(id).setAttribute("aria-invalid", String(outcome instanceof Error));
  find(`${id}-mistake`).textContent = outcome instanceof Error ? outcome.message : "";
}

/**
 * Wraps `work` so that it runs again only when its arguments differ from those of the last call.
 * @template {unknown[]} A @template R @param {(...args: A) => R} work
 */
export function memoizeLast(work) {
  /** @type {{ key: string, result: R } | undefined} */
  let last;
  return (/** @type {A} */ ...args) => {
    const key = JSON.stringify(args);
    if (last?.key !== key) last = { key, result: work(...args) };
    return last.result;
  };
}
