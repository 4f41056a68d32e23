import { ask } from "./api.js";
import { badge, card, caveats, command, h, loading, notice } from "./ui.js";
import { packageLink, size, sourceName, table } from "./ui.js";

const QUERY = `
query WillItRun($requirement: String!, $preset: TargetPreset!) {
  resolveRequirements(requirements: [$requirement], target: { preset: $preset }) {
    isSolved isComplete explanation downloadSize knownAptDependencies
    entries { needsBuild release { packageName version } file { source size } }
  }
}`;

let chosen = "RPI_BOOKWORM_ARMV7";

/** `shown` is the release on the page, which pip may pass over for one that fits. */
export function piCheck(requirement, shown, presets) {
  const result = h("div");
  const options = presets.map(
    ({ preset, label }) => new Option(label, preset, false, preset === chosen),
  );
  const menu = h("select", { ariaLabel: "Your Raspberry Pi", onchange: check }, options);

  function check() {
    chosen = menu.value;
    const variables = { requirement, preset: chosen };
    result.replaceChildren(loading(async () => report(await ask(QUERY, variables), shown)));
  }
  const button = h("button", { onclick: check }, "Check");
  return card("pi", "Will it run on my Pi?", h("div.controls", {}, menu, button), result);
}

function report(answer, shown) {
  const plan = answer.data.resolveRequirements;
  if (!plan.isSolved) {
    return h(
      "div",
      {},
      notice("bad", "No, pip cannot install it there.", h("p", {}, plan.explanation)),
      caveats(answer),
    );
  }
  const apt = plan.knownAptDependencies;
  const rows = plan.entries.map(({ needsBuild, release: { packageName, version }, file }) => [
    packageLink(packageName, version, `${packageName} ${version}`),
    needsBuild
      ? badge("to build", "warn")
      : badge(sourceName(file.source), file.source.toLowerCase()),
    size(file.size),
  ]);
  return h(
    "div",
    {},
    verdict(plan, shown),
    caveats(answer),
    apt.length > 0 && command(`sudo apt install ${apt.join(" ")}`),
    table(["What pip would install", "Wheel", "Size"], rows),
  );
}

function verdict({ entries, isComplete, downloadSize }, shown) {
  const picked = entries.find(({ release }) => release.packageName === shown.packageName).release;
  const toBuild = entries
    .filter((entry) => entry.needsBuild)
    .map((entry) => entry.release.packageName);
  const details = [
    picked.version !== shown.version && `pip would take ${picked.version}, not ${shown.version}. `,
    downloadSize !== null && `${size(downloadSize)} to download. `,
    !isComplete && "Some dependencies are not known, so it may need more.",
  ];
  const [tone, title] = toBuild.length
    ? ["warn", `Only if the Pi can build ${toBuild.join(", ")} from source.`]
    : isComplete
      ? ["good", "Yes, it installs with nothing to compile."]
      : ["warn", "Probably."];
  return notice(tone, title, h("p", {}, details));
}
