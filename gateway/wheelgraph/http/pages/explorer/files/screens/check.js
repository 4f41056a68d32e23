// "Check a project": takes its files, by dropping, choosing or pasting.
import { examples, session } from "../config.js";
import { field, h, link, muted, notice, select, submit } from "../parts/elements.js";
import { ANY, machineFields, PYTHONS, targetOf } from "../parts/machine.js";
import { address, entryKey, go } from "../router.js";
import { findings } from "./findings.js";

const PASTED = "pasted";
const MAX_BYTES = 4e6;

/** Files are too long for an address, and private, so they stay with this entry of the history. */
const kept = new Map();
const filesKey = () => `files:${entryKey()}`;

/** `readAsText` follows a byte-order mark, as in the UTF-16 that PowerShell writes. */
const read = (file) =>
  new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve({ path: file.name, text: reader.result });
    reader.onerror = () => reject(new Error(`${file.name} cannot be read. Is it a folder?`));
    reader.readAsText(file);
  });

export function checkScreen(state) {
  const example = state.example ? [{ path: PASTED, text: examples.project }] : [];
  const files = kept.get(filesKey()) ?? session.get(filesKey()) ?? example;
  const named = files.filter(({ path }) => path !== PASTED);
  const ready = state.ready ?? "3.14";
  const anyMachine = (state.machine ?? ANY) === ANY;
  const problem = h("div", { role: "alert" });
  const pasted = h(
    "textarea",
    { id: "text", rows: 6, spellcheck: "false", autocapitalize: "off" },
    files.find(({ path }) => path === PASTED)?.text,
  );

  function check(given) {
    const choices = Object.fromEntries(new FormData(form));
    go(address({ view: "check", ...choices }), () => {
      kept.set(filesKey(), given);
      session.set(filesKey(), given);
    });
  }

  async function take(list) {
    try {
      if ([...list].reduce((sum, file) => sum + file.size, 0) > MAX_BYTES) {
        throw new Error(
          `These files have over ${MAX_BYTES / 1e6} MB. Use wheelgraph audit for them.`,
        );
      }
      check(await Promise.all([...list].map(read)));
    } catch (error) {
      problem.replaceChildren(notice("bad", error.message));
    }
  }

  const events = {
    onsubmit(event) {
      event.preventDefault();
      check(pasted.value.trim() ? [{ path: PASTED, text: pasted.value }] : named);
    },
    ondragover: (event) => event.preventDefault(),
    ondrop(event) {
      if (event.dataTransfer.files.length === 0) return;
      event.preventDefault();
      take(event.dataTransfer.files);
    },
  };
  const picker = h("input", { type: "file", multiple: true, onchange: () => take(picker.files) });
  const form = h(
    "form.card.drop",
    events,
    field("Paste a requirements.txt, a pyproject.toml or a lock file", pasted),
    field("Or drop its files here, or choose them", picker),
    named.length > 0 && h("p", "Checking ", h("b", named.map(({ path }) => path).join(", ")), "."),
    problem,
    h(
      "div.controls",
      machineFields(state, [ANY, "Any machine"]),
      field("Ready for Python", select("ready", PYTHONS, ready)),
      submit("Check"),
    ),
  );
  return h(
    "div",
    h("h1", "Check a project"),
    muted(
      "The files go to this gateway alone. ",
      link({ view: "check", example: "1" }, "Try an example"),
      ".",
    ),
    form,
    files.length > 0 && findings({ files, target: targetOf(state), anyMachine }, ready),
  );
}
