// What someone has given of a project: pasted text, files and folders. It stays in this tab.
import { ask } from "../api.js";
import { examples, session } from "../config.js";

const PASTED = "<pasted>";
const MAX_BYTES = 4e6;
/** Folders that tools fill, with more names than a request can hold. */
const GENERATED = /\/(\.git|node_modules|site-packages|__pycache__)(\/|$)/;
const SELECTION = `
query ProjectFiles($files: [ProjectFileInput!]!, $available: [String!]! = [], $paths: [String!]) {
  projectFiles(files: $files, available: $available, paths: $paths) { neededPaths missingPaths }
}`;

/**
 * The project that is kept under a name. Each of its `inputs` is a file or a folder, with the
 * files that were read for it. `extras` and `groups` are set once someone has chosen them.
 */
export function openProject(name) {
  const key = `project:${name}`;
  const pasted = name === "example" ? examples.project : "";
  const empty = { pasted, inputs: [], outlastsReload: true };
  // It is read each time, as a folder may arrive after its screen has been drawn again.
  const kept = () => session.get(key) ?? empty;

  function change(changes) {
    // Other files may have other extras and groups.
    const next = { ...kept(), extras: null, groups: null, outlastsReload: true, ...changes };
    next.outlastsReload = session.set(key, next);
  }

  /** Adds a file or a folder. If its path is taken, only the reader knows whether to replace. */
  function add(input) {
    const earlier = kept().inputs.find(({ path }) => path === input.path);
    const question = `Replace the ${input.path} that you added before? Cancel keeps both.`;
    if (earlier && JSON.stringify(earlier) !== JSON.stringify(input) && !confirm(question)) {
      const moved = (each) => ({ ...each, path: `other/${each.path}` });
      return add({ ...moved(input), files: input.files.map(moved) });
    }
    change({ inputs: [...kept().inputs.filter((each) => each !== earlier), input] });
  }

  const readAll = (pairs) => {
    const held = requestOf(kept()).files.filter(({ path }) => !pairs.some(([own]) => own === path));
    return read(pairs, held);
  };

  return {
    kept,
    change,
    request: () => requestOf(kept()),
    remove: (path) => change({ inputs: kept().inputs.filter((each) => each.path !== path) }),

    /** Adds files. A browser does not tell their folders, so one may fill a missing include. */
    async addFiles(list) {
      for (let left = list; left.length > 0; ) {
        const { files, paths } = requestOf(kept());
        const answer = await ask(SELECTION, {}, { confidential: { files, paths } });
        const missing = answer.data?.projectFiles?.missingPaths ?? [];
        const placeFor = ({ name }) => missing.find((each) => `/${each}`.endsWith(`/${name}`));
        // Those that have a place go first, as they may include the others.
        const next = left.some(placeFor) ? left.filter(placeFor) : left;
        const added = await readAll(next.map((file) => [placeFor(file) ?? file.name, file]));
        for (const file of added) add({ path: file.path, files: [file] });
        left = left.filter((file) => !next.includes(file));
      }
    },

    /** Adds a folder. Of the files in `byPath`, it reads only those that the API asks for. */
    async addFolder(path, byPath) {
      const available = [...byPath.keys()].filter((each) => !GENERATED.test(each));
      const needed = [];
      for (let files = []; ; files = await readAll(needed.map((e) => [e, byPath.get(e)]))) {
        const confidential = { files, available, paths: [path] };
        const { data, refusals } = await ask(SELECTION, {}, { confidential });
        if (!data?.projectFiles) {
          throw new Error(`${path} was not added. ${refusals[0] ?? "The gateway did not answer."}`);
        }
        needed.push(...data.projectFiles.neededPaths);
        if (needed.length === 0) throw new Error(`${path} has no file that lists dependencies.`);
        if (needed.length === files.length) return add({ path, files, isFolder: true });
      }
    },
  };
}

export const placeOf = ({ path, line }) =>
  `${path === PASTED ? "the pasted text" : path}${line ? `, line ${line}` : ""}`;

/** The arguments that name the project to the API. */
function requestOf({ pasted, inputs, extras, groups }) {
  const typed = pasted.trim() ? [{ path: PASTED, files: [{ path: PASTED, text: pasted }] }] : [];
  const all = [...inputs, ...typed];
  const files = new Map(all.flatMap((each) => each.files).map((file) => [file.path, file]));
  const folders = all.filter(({ isFolder }) => isFolder).map(({ path }) => `${path}/`);
  const named = all.map(({ path }) => path).filter((e) => !folders.some((f) => e.startsWith(f)));
  return { files: [...files.values()], paths: folders.length ? named : undefined, extras, groups };
}

/** The texts of `[path, File]` pairs, unless they are too large beside those that are held. */
function read(pairs, held) {
  const sizes = [...pairs.map(([, file]) => file.size), ...held.map(({ text }) => text.length)];
  if (sizes.reduce((sum, size) => sum + size, 0) > MAX_BYTES) {
    throw new Error(`The files have over ${MAX_BYTES / 1e6} MB together. Use wheelgraph audit.`);
  }
  // `readAsText` follows a byte-order mark, as in the UTF-16 that PowerShell writes.
  const one = ([path, file]) =>
    new Promise((resolve, reject) => {
      const reader = new FileReader();
      reader.onload = () => resolve({ path, text: reader.result });
      reader.onerror = () => reject(new Error(`${path} cannot be read.`));
      reader.readAsText(file);
    });
  return Promise.all(pairs.map(one));
}

/** The `[path, File]` pairs in a folder that was dropped. */
export async function filesIn(entry) {
  const call = (object, method) => new Promise((...settle) => object[method](...settle));
  if (GENERATED.test(entry.fullPath)) return [];
  if (entry.isFile) return [[entry.fullPath.slice(1), await call(entry, "file")]];
  const reader = entry.createReader();
  const entries = [];
  let some;
  do {
    some = await call(reader, "readEntries");
    entries.push(...some);
  } while (some.length > 0);
  return (await Promise.all(entries.map(filesIn))).flat();
}
