// Values as people read them.
import { badge } from "./elements.js";

const SYSTEMS = { ANY: "Any system", LINUX_MUSL: "Linux (musl)", MACOS: "macOS" };

export const capitalized = (word) => word[0].toUpperCase() + word.slice(1).toLowerCase();

export const day = (time) =>
  time && new Date(time).toLocaleDateString(undefined, { dateStyle: "medium", timeZone: "UTC" });

/** A moment in the reader's own time zone. Today's needs no date. */
export function localTime(time, timeStyle = "short") {
  const isToday = new Date(time).toDateString() === new Date().toDateString();
  const dateStyle = isToday ? undefined : "medium";
  return new Date(time).toLocaleString(undefined, { dateStyle, timeStyle });
}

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
  source === "PIWHEELS" ? badge("piwheels", "piwheels") : badge(indexName ?? "PyPI", "info");

export const platformName = ({ system, architecture }) =>
  `${SYSTEMS[system] ?? capitalized(system)} ${architecture ?? ""}`.trim();
