// node explorer.js desktop|phone: a page that a test steers. Each line of input is an action with
// its arguments, as JSON, and gets a line with its result.
import { readFile } from "node:fs/promises";
import { createInterface } from "node:readline";
import { browse, SCREENS, violations } from "./browser.js";

const isPhone = process.argv[2] === "phone";
const requests = [];
let page;

const settled = () =>
  page.waitForFunction(
    () => document.querySelector("main > * > *") && !document.querySelector('[aria-busy="true"]'),
  );
const words = async (locator) => (await locator.innerText()).replace(/\s+/g, " ").trim();
const touch = (locator) => (isPhone ? locator.tap() : locator.click());
const within = (card) => (card ? page.getByRole("region", { name: card, exact: true }) : page);
const labelled = (label, card) => within(card).getByLabel(label).first();

function control(name, card) {
  const named = (role) => within(card).getByRole(role, { name, exact: true });
  return named("button").or(named("link")).or(named("checkbox")).first();
}

const actions = {
  open: (url) => page.goto(url).then(() => null),
  back: (steps = 1) =>
    page.evaluate((count) => {
      history.go(-count);
      return new Promise((resolve) => addEventListener("popstate", () => resolve()));
    }, steps),
  reload: () => page.reload().then(() => null),
  url: () => page.url(),
  settle: () => settled().then(() => null),
  violations: () => violations(page),
  requests: () => requests,
  words: (selector) => words(page.locator(selector).first()),
  count: (selector) => page.locator(selector).count(),
  evaluate: (code) => page.evaluate(code),
  wait_for: (selector, text) => page.locator(selector, { hasText: text }).first().waitFor(),
  wait_until_gone: (selector) => page.locator(selector).first().waitFor({ state: "detached" }),
  press: (name, card) => touch(control(name, card)),
  touch: (selector) => touch(page.locator(selector).first()),
  accept_next_dialog: () => void page.once("dialog", (dialog) => dialog.accept()),
  focus: (selector) => page.locator(selector).first().focus(),
  key: (key) => page.keyboard.press(key),
  type: (text) => page.keyboard.type(text),
  fill: (label, text) => labelled(label).fill(text),
  value: (label) => labelled(label).inputValue(),
  select: (label, value, card) => labelled(label, card).selectOption(value),

  /** Chooses files or a folder on the disk, and waits until the page has taken or refused them. */
  async choose(label, paths) {
    const form = await page.$("form.drop");
    await labelled(label).setInputFiles(paths);
    await page.waitForFunction((old) => !old.isConnected || old.querySelector(".notice"), form);
  },

  async drop(paths) {
    const form = await page.$("form.drop");
    await form.scrollIntoViewIfNeeded();
    const { x, y } = await page.locator("form.drop .chooser").first().boundingBox();
    const session = await page.context().newCDPSession(page);
    const data = { items: [], files: paths, dragOperationsMask: 1 };
    for (const type of ["dragEnter", "dragOver", "drop"]) {
      await session.send("Input.dispatchDragEvent", { type, x: x + 5, y: y - 30, data });
    }
    await page.waitForFunction((old) => !old.isConnected, form);
  },

  async download(name) {
    const [download] = await Promise.all([page.waitForEvent("download"), touch(control(name))]);
    return [download.suggestedFilename(), await readFile(await download.path(), "utf8")];
  },

  /** A headless browser shows all its tabs at once, so the page is told that it is hidden. */
  hide: (isHidden) =>
    page.evaluate((value) => {
      Object.defineProperty(document, "hidden", { value, configurable: true });
      document.dispatchEvent(new Event("visibilitychange"));
    }, isHidden),

  async new_tab() {
    await actions.hide(true);
    page = await page.context().newPage();
  },
};

const reply = (value) => console.log(JSON.stringify(value));

reply(
  await browse(async (first) => {
    page = first;
    page.context().on("request", (request) => {
      requests.push({ url: request.url(), body: request.postData() });
    });
    for await (const line of createInterface({ input: process.stdin })) {
      const [action, ...parameters] = JSON.parse(line);
      await (async () => actions[action](...parameters))().then(
        (result) => reply({ result: result ?? null }),
        (error) => reply({ error: error.message }),
      );
    }
  }, SCREENS[process.argv[2]]),
);
