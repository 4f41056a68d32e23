// "Fix it": the choices for an upgrade plan, and the bill of materials.
import { ask } from "../api.js";
import { session } from "../config.js";
import { card, fill, h, muted, quietButton } from "../parts/elements.js";
import { checkbox, formWithAnswer, submit, valuesOf } from "../parts/forms.js";
import { ANY, machineFields } from "../parts/machine.js";
import { caveats } from "../parts/panel.js";
import { track } from "../parts/status.js";
import { entryKey, reveal } from "../router.js";
import { auditOf } from "./audit.js";
import { planPanel } from "./plan.js";

/** The card for a plan, a button that starts the plan from elsewhere, and one for the SBOM. */
export function fixIt(request, state, entries) {
  const key = `plan:${entryKey()}`;
  const body = h("div");

  function show() {
    const asked = session.get(key);
    const chosen = asked ?? (state.machine === ANY ? { python: state.python } : state);
    const moves = checkbox("Prefer releases that support it", {
      name: "supported",
      checked: Boolean(chosen.supported),
    });
    // Whoever names another Python or machine most likely wants to move to it.
    const oninput = ({ target }) => {
      moves.control.checked ||= target.matches("select");
    };
    const onsubmit = (event) => {
      event.preventDefault();
      plan();
    };
    const fields = machineFields(chosen, { prefix: "plan-" });
    const form = h("form.controls", { onsubmit, oninput }, fields, moves, submit("Plan", "plan"));
    const answer = asked && planPanel(request, asked, { entries, onInclude: plan });
    body.replaceChildren(...formWithAnswer(form, answer, "plan-answer"));
  }

  /** Makes the plan. `paths` are more of a folder's files to include from now on. */
  function plan(...paths) {
    const also = [...(session.get(key)?.also ?? []), ...paths];
    session.set(key, { ...valuesOf(body.querySelector("form")), also });
    show();
    reveal("plan-answer");
  }

  show();
  const about =
    "Plan the fewest upgrades that fix what can be fixed. To move to a newer Python or another " +
    "machine, choose it here.";
  return {
    card: card("Fix it", muted(about), body),
    start: h("button", { type: "button", onclick: () => plan() }, "Fix it"),
    download: sbomButton(request, state),
  };
}

function sbomButton(request, state) {
  const { query, variables, confidential } = auditOf(request, state, "cyclonedx");
  const problems = h("span", { role: "alert" });
  const button = quietButton("Download the SBOM (CycloneDX)", download);
  const report = track(button, "the SBOM", download);

  async function download() {
    report({ isWaiting: true });
    const answer = await ask(query, variables, { confidential });
    const text = answer.data?.auditProject?.cyclonedx;
    // The document itself says what could not be checked.
    report({ isWaiting: false, failures: text ? [] : answer.failures });
    fill(problems, caveats(answer));
    if (!text) return;
    const href = URL.createObjectURL(new Blob([text], { type: "application/vnd.cyclonedx+json" }));
    h("a", { href, download: "sbom.cdx.json" }).click();
    URL.revokeObjectURL(href);
  }
  return [button, problems];
}
