// Build elements. Strings become text nodes, so a user's words are never read as markup.

const BUTTON_CLASSES = "quiet-button editor-button";

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value != null && value !== false) element.setAttribute(name, value);
  }
  element.append(...children.flat().filter((child) => child != null && child !== false));
  return element;
}

/** Attributes that are functions become listeners, as in `{ click: save }`. */
export const html = (tag, attributes = {}, ...children) =>
  filled(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** Writing the same words again would cost a layout, and make a screen reader repeat them. */
export function write(element, words) {
  if (element.textContent !== words) element.textContent = words;
}

export const icon = (path) =>
  svg("svg", { viewBox: "0 0 16 16", "aria-hidden": "true" }, svg("path", { d: path }));

export const button = (label, click, content = label, hint = null) =>
  html(
    "button",
    { type: "button", class: BUTTON_CLASSES, "aria-label": label, title: hint, click },
    content,
  );
