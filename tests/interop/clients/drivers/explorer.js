import { readFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { browse } from "./browser.js";

const AXE = await readFile(createRequire(import.meta.url).resolve("axe-core/axe.min.js"), "utf8");
const PHONE = { viewport: { width: 360, height: 740 }, colorScheme: "dark" };

async function settled(page) {
  await page.waitForFunction(
    () => document.querySelector("main h1, main .notice") && !document.querySelector('[aria-busy="true"]'),
  );
}

async function textOf(page) {
  await settled(page);
  return (await page.locator("main").innerText()).replace(/\s+/g, " ");
}

const card = (page, name) => page.getByRole("region", { name, exact: true });
const link = (page, name) => page.getByRole("link", { name, exact: true }).first();

async function violations(page) {
  await page.evaluate(AXE);
  return page.evaluate(async () => {
    const { violations } = await axe.run({ preload: false });
    const serious = violations.filter(({ impact }) => ["serious", "critical"].includes(impact));
    const found = serious.map(({ id, nodes }) => `${id}: ${nodes[0].html}`);
    return document.documentElement.scrollWidth > innerWidth ? [...found, "too wide"] : found;
  });
}

/** The text of each address, and what is wrong with it. */
export const visit = ({ url, addresses, isPhone }) =>
  browse(
    async (page) => {
      const seen = { texts: {}, violations: {}, queries: [] };
      for (const address of addresses) {
        await page.goto(url + address);
        seen.texts[address] = await textOf(page);
        const found = await violations(page);
        if (found.length) seen.violations[address] = found;
        seen.queries.push(...(await page.$$eval("a.query", (all) => all.map((a) => a.href))));
      }
      return seen;
    },
    isPhone ? PHONE : {},
  );

/** Follows each link on the first screens that is offered as something to try. */
export const suggestions = ({ url }) =>
  browse(async (page) => {
    const texts = [];
    for (const start of ["", "?view=install", "?view=check"]) {
      await page.goto(url + start);
      await settled(page);
      for (const href of await page.$$eval('main a[href^="?"]', (all) => all.map((a) => a.href))) {
        await page.goto(href);
        texts.push(await textOf(page));
      }
    }
    return { texts };
  });

export const byKeyboard = ({ url, slip }) =>
  browse(async (page) => {
    const tabTo = async (text) => {
      for (let presses = 0; presses < 60; presses += 1) {
        await page.keyboard.press("Tab");
        if ((await page.evaluate(() => document.activeElement.textContent)) === text) return;
      }
      throw new Error(`${text} cannot be reached`);
    };
    await page.goto(url);
    await settled(page);
    await page.keyboard.press("/");
    await page.keyboard.type(slip);
    const offered = await page.getByRole("option", { name: /Did you mean/ }).innerText();
    await page.keyboard.press("ArrowDown");
    const menuViolations = await violations(page);
    await page.keyboard.press("Enter");
    await settled(page);
    await tabTo("Releases");
    await page.keyboard.press("Enter");
    await settled(page);
    const focused = await page.evaluate(() => document.activeElement.textContent);
    await tabTo("Filter");
    await page.getByLabel("Versions").fill("1.1");
    await page.keyboard.press("Enter");
    return { offered, menuViolations, focused, text: await textOf(page), address: page.url() };
  });

/** Reads each address while a source is down, has it recover, and presses every retry. */
export const outage = ({ url, addresses, fail, recover }) =>
  browse(async (page) => {
    const seen = { during: [], after: [] };
    for (const address of addresses) {
      await fetch(fail);
      await page.goto(url + address);
      seen.during.push(await textOf(page));
      await fetch(recover);
      const retry = page.getByRole("button", { name: "Try again" }).first();
      for (let tries = 0; tries < 200 && (await retry.count()); tries += 1) {
        await retry.click();
        await settled(page);
        await page.waitForTimeout(50);
      }
      seen.after.push(await textOf(page));
    }
    return seen;
  });

export const slowSource = ({ url }) =>
  browse(async (page) => {
    await page.goto(url);
    await card(page, "README").locator(".prose").waitFor();
    await card(page, "About").locator("dl").waitFor();
    return { isWaiting: await card(page, "Downloads").getAttribute("aria-busy") };
  });

export const liveRelease = ({ url, token, announce }) =>
  browse(async (page) => {
    await page.goto(url);
    await page.getByLabel("API token").fill(`Bearer ${token}`);
    await page.keyboard.press("Enter");
    await settled(page);
    await fetch(announce);
    await card(page, "New releases").locator("li.new").waitFor();
    const text = await card(page, "New releases").innerText();
    await page.reload();
    return { text, afterReload: await textOf(page) };
  });

export const places = ({ url, name }) =>
  browse(async (page) => {
    const top = async () => {
      await settled(page);
      await page.evaluate(() => new Promise(requestAnimationFrame));
      return page.evaluate(() => Math.round(scrollY));
    };
    await page.goto(`${url}?package=${name}&tab=releases&kind=final`);
    await link(page, "Older").click();
    await settled(page);
    const last = page.locator("tbody tr:last-child a").first();
    await last.scrollIntoViewIfNeeded();
    const before = [await top(), await last.innerText()];
    await last.click();
    const opened = await top();
    await page.goBack();
    const back = [await top(), await last.innerText()];
    const kind = await page.getByLabel("Show").inputValue();

    await page.goto(`${url}?package=${name}`);
    await link(page, "Go to the end").click();
    const heading = await top();
    const address = page.url();
    await page.reload();
    const reloaded = await top();
    await page.goto("about:blank");
    await page.goto(address);
    return { before, opened, back, kind, heading: [heading, reloaded, await top()] };
  }, PHONE);

export const project = ({ url, files, pasted }) =>
  browse(async (page) => {
    await page.goto(`${url}?view=check`);
    const buffers = Object.entries(files).map(([name, [text, encoding]]) => ({
      name,
      mimeType: "text/plain",
      buffer: Buffer.from(text, encoding),
    }));
    await page.getByLabel("Ready for Python").selectOption("3.15");
    await page.getByLabel("Or drop its files").setInputFiles(buffers);
    await card(page, "Vulnerable").waitFor();
    const chosen = await textOf(page);
    await page.getByLabel("Paste a").fill(pasted);
    await page.getByRole("button", { name: "Check" }).click();
    const typed = await textOf(page);
    await page.goBack();
    await page.reload();
    const again = await textOf(page);

    const dataTransfer = await page.evaluateHandle((text) => {
      const transfer = new DataTransfer();
      transfer.items.add(new File([text], "dropped.txt"));
      return transfer;
    }, pasted);
    await page.dispatchEvent("form.drop", "drop", { dataTransfer });
    await page.getByText("dropped.txt").waitFor();
    return { chosen, typed, again, dropped: await textOf(page) };
  });

/** The result for each of some pasted texts, on the default machine unless one is named. */
export const verdicts = ({ url, cases }) =>
  browse(async (page) => {
    const results = [];
    for (const [text, machine] of cases) {
      await page.goto(`${url}?view=check`);
      if (machine) await page.getByLabel("Machine").selectOption(machine);
      await page.getByLabel("Paste a").fill(text);
      await page.getByRole("button", { name: "Check" }).click();
      await card(page, "Vulnerable").waitFor();
      results.push({ text: await textOf(page), greens: await page.locator(".notice.good").count() });
    }
    return { results };
  });

export const copyAndOpenQuery = ({ url }) =>
  browse(async (page) => {
    await page.goto(url);
    await settled(page);
    await page.getByRole("button", { name: "Copy" }).first().click();
    await page.getByRole("button", { name: "Copied" }).waitFor();
    const copied = await page.evaluate(() => navigator.clipboard.readText());
    await page.locator("a.query").last().click();
    await page.locator(".graphiql-query-editor .CodeMirror").waitFor();
    await page.locator(".graphiql-execute-button").click();
    await page.locator(".result-window", { hasText: '"data"' }).waitFor();
    return { copied, answer: await page.locator(".result-window").innerText() };
  });

export const graph = ({ url }) =>
  browse(async (page) => {
    await page.goto(url);
    await settled(page);
    const boxes = await page.$$eval(".graph a", (all) => all.map((a) => a.getBoundingClientRect().toJSON()));
    const overlap = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
    const overlaps = boxes.filter((a, at) => boxes.slice(0, at).some((b) => overlap(a, b))).length;
    const drawn = () => page.locator(".graph path:not(.other), .graph path.lit").count();
    const atRest = await drawn();
    await page.locator(".graph a", { hasText: /shared/ }).focus();
    return { nodes: boxes.length, overlaps, atRest, whenFocused: await drawn() };
  });
