// The data, and what all parts share. Text from a trace only ever becomes a text node.
"use strict";
/* exported data, KINDS, element, button, callLink, command, inflateText, firstWhere, clamp,
   counted, colour, paint, RUN_NAMES, describeValues */

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @type {PageData} */
const data = JSON.parse(byId("data").textContent || "");

/** By `enum mark_kind`. */
const KINDS = ["call", "work", "transfer", "barrier", "wait", "signal"];

const RUN_NAMES = data.ticket ? ["expected", "actual"] : ["this run", "other"];

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} classes
 * @param {...Child} children
 */
function element(tag, classes, ...children) {
  const made = document.createElement(tag);
  if (classes) made.className = classes;
  return fill(made, ...children);
}

/**
 * @template {HTMLElement} Parent
 * @param {Parent} parent
 * @param {...Child} children
 */
function fill(parent, ...children) {
  parent.replaceChildren(.../** @type {(Node | string)[]} */ (children.filter(Boolean)));
  return parent;
}

/** @param {string} text @param {() => void} action */
function button(text, action, classes = "") {
  return Object.assign(element("button", classes, text), { onclick: action });
}

/** @param {number} call @param {string} [text] */
function callLink(call, text = `call ${call}`) {
  return Object.assign(element("a", "", text), { href: `#call=${Number(call)}` });
}

/**
 * A command on the trace, to be pasted in a shell.
 * @param {string} name @param {string} rest
 */
function command(name, rest) {
  const file = data.run.name;
  const quoted = /^[\w./+-]+$/.test(file) ? file : `'${file.replace(/'/g, "'\\''")}'`;
  return element("code", "command", `gpusync ${name} ${quoted} ${rest}`.trim());
}

/** @param {number} blob */
function inflate(blob) {
  const text = atob(data.blobs[blob]);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  const stream = /** @type {ReadableStream<Uint8Array>} */ (new Response(bytes).body);
  return new Response(stream.pipeThrough(new DecompressionStream("deflate"))).arrayBuffer();
}

/** @param {number} blob */
async function inflateText(blob) {
  return new TextDecoder().decode(await inflate(blob));
}

/**
 * The first index at which the test holds, as it must at all later ones; `count` if there is none.
 * @param {number} count
 * @param {(index: number) => boolean} holds
 */
function firstWhere(count, holds) {
  let low = 0;
  for (let high = count; low < high;) {
    const middle = Math.floor((low + high) / 2);
    if (holds(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** @param {number} value @param {number} low @param {number} high */
function clamp(value, low, high) {
  return Math.max(low, Math.min(high, value));
}

/** @param {number} count @param {string} noun */
function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {Difference} difference */
function describeValues({ element: name, values: [first, second] }) {
  return data.ticket
    ? `${name} should be ${first}, and is ${second}`
    : `${name} is ${first} here and ${second} there`;
}

/**
 * A colour of the style sheet, for a canvas.
 * @param {string} name
 */
function colour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}

/**
 * Clears a canvas, and gives it the screen's resolution.
 * @param {HTMLCanvasElement} canvas
 */
function paint(canvas) {
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = `11px ${getComputedStyle(canvas).fontFamily}`;
  pen.textBaseline = "middle";
  return pen;
}
