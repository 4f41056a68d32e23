// "Check a project": takes its files, by pasting, choosing or dropping.
import { session } from "../config.js";
import { h, link, muted, notice, quietButton, rows } from "../parts/elements.js";
import { checkbox, field, formWithAnswer, submit, textarea, valuesOf } from "../parts/forms.js";
import { ANY, machineFields } from "../parts/machine.js";
import { track } from "../parts/status.js";
import { findings } from "../project/findings.js";
import { filesIn, openProject } from "../project/inputs.js";
import { address, current, go, show, untilLeft } from "../router.js";

export function checkScreen(given) {
  const name = given.example ? "example" : "own";
  const project = openProject(name);
  // A link that names no machine leads back to the project as it was last checked.
  const state = given.machine ? given : { machine: ANY, ...session.get(`check:${name}`), ...given };
  session.set(`check:${name}`, state);
  const left = untilLeft();
  const problem = h("div", { role: "alert" });
  const check = (reveal) =>
    go(address({ view: "check", example: state.example, ...valuesOf(form) }), { reveal });

  /** Runs what adds files, and then checks them with all that was given before. */
  async function take(adding) {
    problem.replaceChildren();
    report({ isWaiting: true });
    const before = project.kept();
    const error = await adding().catch((error) => error);
    if (left.aborted) return current().view === "check" && show({ top: scrollY });
    report({ isWaiting: false });
    if (project.kept() !== before) check(error ? "inputs" : "answer");
    if (error)
      document.querySelector(".drop [role=alert]").replaceChildren(notice("bad", error.message));
  }

  function ondrop(event) {
    if (event.dataTransfer.files.length === 0) return;
    event.preventDefault();
    const items = [...event.dataTransfer.items].filter(({ kind }) => kind === "file");
    const dropped = items.map((item) => [item.webkitGetAsEntry(), item.getAsFile()]);
    take(async () => {
      for (const [entry, file] of dropped) {
        if (entry?.isDirectory) await project.addFolder(entry.name, new Map(await filesIn(entry)));
        else await project.addFiles([file]);
      }
    });
  }

  function addFolder(files) {
    const pairs = files.map((file) => [file.webkitRelativePath, file]);
    if (pairs.length === 0) throw new Error("That folder is empty.");
    return project.addFolder(pairs[0][0].split("/")[0], new Map(pairs));
  }

  function chooser(label, more, add) {
    function onchange({ target }) {
      const files = [...target.files];
      // Otherwise, choosing the same file again would do nothing.
      target.value = "";
      take(async () => add(files));
    }
    return h("label.chooser", label, h("input", { type: "file", onchange, ...more }));
  }

  function inputRow({ path, files, isFolder }) {
    function remove() {
      project.remove(path);
      check("inputs");
    }
    const names = files.map((file) => file.path.replace(`${path}/`, ""));
    const read = names.length > 8 ? [...names.slice(0, 7), `${names.length - 7} more`] : names;
    return [
      h("div", h("b", isFolder ? `${path}/` : path), isFolder && muted(`Read: ${read.join(", ")}`)),
      quietButton("Remove", remove, { "aria-label": `Remove ${path}` }),
    ];
  }

  const { pasted, inputs, outlastsReload } = project.kept();
  const box = textarea("text", pasted, {
    rows: 4,
    oninput: () => project.change({ pasted: box.value }),
  });
  const onsubmit = (event) => {
    event.preventDefault();
    if (project.request().files.length > 0) check("answer");
    else problem.replaceChildren(notice("plain", "There is nothing to check yet."));
  };
  const form = h(
    "form.card.drop",
    {
      id: "inputs",
      tabindex: -1,
      onsubmit,
      ondrop,
      ondragover: (event) => event.preventDefault(),
    },
    field("Paste a requirements.txt, a pyproject.toml or a lock file", box),
    h(
      "div.controls",
      chooser("Add files", { multiple: true }, project.addFiles),
      chooser("Add a folder", { webkitdirectory: true }, addFolder),
      muted("Or drop them here. Of a folder, only the files about dependencies are read."),
    ),
    inputs.length > 0 && rows(inputs.map(inputRow)),
    inputs.length > 0 && muted("If you change a file, add it again."),
    !outlastsReload && muted("The browser cannot store these, so a reload will lose them."),
    problem,
    h(
      "div.controls",
      machineFields(state, { offersAny: true }),
      checkbox("Only what is listed, without dependencies", {
        name: "listed",
        checked: Boolean(state.listed),
      }),
      submit("Check"),
    ),
  );
  const report = track(form, "the files");
  const other = state.example
    ? link({ view: "check" }, "Check your own project")
    : link({ view: "check", example: "1" }, "Try an example");
  return h(
    "div",
    h("h1", "Check a project"),
    muted("What you give stays in this tab, and goes to this gateway alone. ", other, "."),
    formWithAnswer(form, project.request().files.length > 0 && findings(project, state)),
  );
}
