// Forms and their fields.
import { address, go } from "../router.js";
import { h, muted } from "./elements.js";

export const valuesOf = (form) => Object.fromEntries(new FormData(form));

/** A form whose fields go into the address, in place of those in `kept`. */
export function form(kept, ...children) {
  function onsubmit(event) {
    event.preventDefault();
    const cleared = [...event.target.elements].map(({ name }) => [name, null]);
    go(address({ ...kept, ...Object.fromEntries(cleared), ...valuesOf(event.target) }));
  }
  return h("form.controls", { onsubmit }, children);
}

/** A form with its answer, which is shown only while the form holds what was asked. */
export function formWithAnswer(form, answer, id = "answer") {
  const entered = () =>
    JSON.stringify([...form.elements].map((e) => e.type !== "file" && [e.value, e.checked]));
  const asked = entered();
  const shown = h("div", { id, tabindex: -1 }, answer);
  const hint = h("div", { role: "status" });
  function compare() {
    shown.hidden = entered() !== asked;
    const button = form.querySelector("button:not([type])").textContent;
    hint.replaceChildren(shown.hidden ? muted(`Press “${button}” for the new answer.`) : "");
  }
  if (answer) form.addEventListener("input", compare);
  return [form, hint, shown];
}

export const field = (label, control) => h("label.field", h("span", label), control);

const VERBATIM = { autocapitalize: "off", spellcheck: "false" };

export const input = (name, value, more = {}) =>
  h("input", { name, id: name, value, ...VERBATIM, ...more });

/** A text area without a name, so that its text never goes into the address. */
export const textarea = (id, text, more) => h("textarea", { id, ...VERBATIM, ...more }, text);

export const checkbox = (label, attributes) =>
  h("label.checkbox", h("input", { type: "checkbox", ...attributes }), label);

/** `options` pairs values with labels. A chosen value that is not among them is added. */
export function select(name, options, chosen) {
  const isListed = options.some(([value]) => value === chosen);
  const all = isListed || !chosen ? options : [[chosen, chosen], ...options];
  const option = ([value, label]) => h("option", { value, selected: value === chosen }, label);
  return h("select", { name, id: name }, all.map(option));
}

export const submit = (text, id = "submit") => h("button", { id }, text);
