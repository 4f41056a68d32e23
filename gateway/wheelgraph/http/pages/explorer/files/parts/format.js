// Values as people read them.
import { config } from "../config.js";
import { badge } from "./elements.js";

const SYSTEMS = { ANY: "Any system", LINUX_MUSL: "Linux (musl)", MACOS: "macOS" };

const capitalized = (word) => word[0] + word.slice(1).toLowerCase();

export const day = (time) =>
  time && new Date(time).toLocaleDateString(undefined, { dateStyle: "medium", timeZone: "UTC" });

export const count = (number) =>
  number.toLocaleString(undefined, { notation: "compact", maximumSignificantDigits: 3 });

export const counted = (number, noun, plural = `${noun}s`) =>
  `${number.toLocaleString()} ${number === 1 ? noun : plural}`;

export function size(bytes) {
  if (bytes === null) return "unknown";
  const [unit, scale] = bytes >= 1e9 ? ["GB", 1e9] : bytes >= 1e6 ? ["MB", 1e6] : ["kB", 1e3];
  return `${(bytes / scale).toFixed(1)} ${unit}`;
}

export const sourceBadge = (source, indexName) =>
  source === "PIWHEELS" ? badge("piwheels", "piwheels") : badge(indexName ?? "PyPI", "pypi");

export const platformName = ({ system, architecture }) =>
  `${SYSTEMS[system] ?? capitalized(system)} ${architecture ?? ""}`.trim();

/** A severity is null both when nobody has rated it and when OSV could not be asked. */
export function severityBadge({ severity, isMalware }, answer) {
  if (isMalware) return badge("Malware", "bad");
  if (!severity) return badge(answer.errors.length ? "Rating unknown" : "Not rated");
  return badge(capitalized(severity), config.severities.indexOf(severity) < 2 ? "bad" : "warn");
}

/** Lower is worse. What is not rated comes last, but keeps its own label. */
export const severityRank = ({ severity, isMalware }) =>
  isMalware ? -1 : [...config.severities, null].indexOf(severity);
