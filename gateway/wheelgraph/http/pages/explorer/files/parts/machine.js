// The choice of a machine to install on. It is `machine`, `python` and `platform` in the address.
import { ask } from "../api.js";
import { h } from "./elements.js";
import { field, input, select } from "./forms.js";

const PRESETS = "{ targetPresets { preset label } }";
const OTHER = "other";
export const ANY = "any";
const PLATFORMS = [
  ["manylinux_2_36_x86_64", "Linux, x86-64"],
  ["manylinux_2_36_aarch64", "Linux, ARM64"],
  ["musllinux_1_2_x86_64", "Alpine Linux, x86-64"],
  ["macosx_14_0_arm64", "macOS, Apple silicon"],
  ["macosx_14_0_x86_64", "macOS, Intel"],
  ["win_amd64", "Windows, x86-64"],
  [OTHER, "Another platform"],
];
const DEFAULT_PYTHON = "3.13";

export const PYTHONS = ["3.15", "3.14", "3.14t", "3.13", "3.12", "3.11", "3.10", "3.9", "3.8"].map(
  (version) => [version, version],
);

const isPreset = (machine) => machine.startsWith("RPI_");

/** The `InstallTargetInput` that the address stands for. "Any machine" resolves for the first. */
export function targetOf({ machine = PLATFORMS[0][0], python = DEFAULT_PYTHON, platform = "" }) {
  if (machine === ANY) return targetOf({ python });
  if (isPreset(machine)) return { preset: machine };
  return { python, platform: machine === OTHER ? platform : machine };
}

/** The fields for a machine. `prefix` keeps the ids of two forms on one screen apart. */
export function machineFields(state, { offersAny, prefix = "" } = {}) {
  const choices = offersAny ? [[ANY, "Any machine"], ...PLATFORMS] : PLATFORMS;
  const machine = select("machine", choices, state.machine ?? choices[0][0]);
  const python = field("Python", select("python", PYTHONS, state.python ?? DEFAULT_PYTHON));
  const tag = input("platform", state.platform, { placeholder: "manylinux_2_28_ppc64le" });
  const platform = field("Platform tag", tag);
  for (const control of [machine, python.control, tag]) control.id = prefix + control.id;

  function showWhatApplies() {
    python.hidden = python.control.disabled = isPreset(machine.value);
    platform.hidden = platform.control.disabled = machine.value !== OTHER;
  }
  machine.addEventListener("change", showWhatApplies);
  showWhatApplies();

  ask(PRESETS).then(({ data }) => {
    const chosen = machine.value;
    for (const { preset, label } of data?.targetPresets ?? []) {
      [...machine.options].find(({ value }) => value === preset)?.remove();
      machine.add(h("option", { value: preset }, label), machine.length - 1);
    }
    machine.value = chosen;
  });
  return [field("Machine", machine), python, platform];
}
