// A Chromium page that reaches loopback alone, and notes whatever went wrong in it.
import { readFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { chromium } from "playwright-core";

const AXE = await readFile(createRequire(import.meta.url).resolve("axe-core/axe.min.js"), "utf8");
export const SCREENS = {
  desktop: {},
  phone: { viewport: { width: 360, height: 740 }, isMobile: true, hasTouch: true, colorScheme: "dark" },
};

/** What axe finds wrong in a part of the page, and whether that is too narrow or too wide to read. */
export async function violations(page, selector = "html") {
  if (!(await page.evaluate(() => "axe" in window))) await page.evaluate(AXE);
  const { width: most } = page.viewportSize();
  return page.evaluate(
    async ([part, most]) => {
      const exclude = ".cm-def, .cm-property, .cm-punctuation"; // These keep GraphiQL's colours.
      const { violations } = await axe.run({ include: part, exclude }, { preload: false });
      const serious = violations.filter(({ impact }) => ["serious", "critical"].includes(impact));
      const found = serious.map(({ id, nodes }) => `${id}: ${nodes[0].html}`);
      const { width, right } = document.querySelector(part).getBoundingClientRect();
      const widest = Math.max(right, document.documentElement.scrollWidth);
      return width < 200 || widest > most ? [...found, `${width} px, up to ${widest}`] : found;
    },
    [selector, most],
  );
}

/**
 * Runs `visit(page)` and adds `problems` and `outside` to what it returns.
 * `standIn(route)` answers requests for other hosts; without it they fail.
 */
export async function browse(visit, { standIn = (route) => route.abort(), ...options } = {}) {
  const browser = await chromium.launch({
    executablePath: process.env.CHROMIUM,
    args: ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
  });
  try {
    const context = await browser.newContext({
      viewport: { width: 1280, height: 800 },
      locale: "en-GB",
      timezoneId: "UTC",
      permissions: ["clipboard-read", "clipboard-write"],
      ...options,
    });
    context.setDefaultTimeout(60_000);
    const problems = [];
    const outside = [];
    context.on("weberror", (error) => problems.push(String(error.error())));
    context.on("console", (message) => {
      if (message.type() === "error") problems.push(message.text());
    });
    await context.route(
      (url) => url.hostname !== "127.0.0.1",
      (route) => {
        outside.push(route.request().url());
        return standIn(route);
      },
    );
    return { ...(await visit(await context.newPage())), problems, outside };
  } finally {
    await browser.close();
  }
}
