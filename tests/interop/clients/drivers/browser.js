// A Chromium page that reaches loopback alone, and notes whatever went wrong in it.
import { chromium } from "playwright-core";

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
