// Copies the files that libraries.json names, and their licences, into the Python package.
import { copyFileSync, mkdirSync, readFileSync, rmSync } from "node:fs";

const modules = new URL("node_modules/", import.meta.url);
const pageFiles = new URL("../wheelgraph/http/pages/static/", import.meta.url);
const vendor = new URL("vendor/", pageFiles);

function copy(from, to) {
  const target = new URL(to, vendor);
  mkdirSync(new URL(".", target), { recursive: true });
  copyFileSync(new URL(from, modules), target);
}

rmSync(vendor, { recursive: true, force: true });
for (const { name, version, files, licenses } of JSON.parse(
  readFileSync(new URL("libraries.json", pageFiles), "utf8"),
)) {
  for (const file of Object.keys(files)) copy(`${name}/${file}`, `${name}@${version}/${file}`);
  for (const [as, from] of Object.entries(licenses)) copy(from, `${name}@${version}/${as}`);
}
