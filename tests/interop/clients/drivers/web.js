import { browse } from "./browser.js";

const button = (page, name) => page.getByRole("button", { name });
const isQuery = (url) => url.pathname === "/graphql";

/** The page's text, once nothing on it is loading. */
async function settled(page, part = "main") {
  await page.locator("main > div").waitFor();
  await page.waitForFunction(() => !document.querySelector(".skeleton"));
  return (await page.locator(part).innerText()).replace(/\s+/g, " ");
}

async function search(page, name) {
  await page.getByLabel("Package name").fill(name);
  await page.keyboard.press("Enter");
}

export const tour = ({ url, name }) =>
  browse(async (page) => {
    await page.goto(url);
    const seen = { welcome: await settled(page) };
    await search(page, name);
    seen.heading = await settled(page, ".heading");
    seen.readmeHeadings = await page.locator(".prose h2").allTextContents();
    seen.files = await settled(page, "#files");
    seen.firstPage = await page.locator("#releases li a").allTextContents();
    await button(page, "Older releases").click();
    seen.releases = await settled(page, "#releases");
    seen.allPages = await page.locator("#releases li a").allTextContents();

    await button(page, "Check").click();
    seen.pi = await settled(page, "#pi > div:last-child");
    await page.getByLabel("Your Raspberry Pi").selectOption("RPI_BOOKWORM_ARM64");
    seen.pi64 = await settled(page, "#pi > div:last-child");

    await page.locator("#dependencies").getByRole("link", { name: "demo-units" }).click();
    await page.locator("#releases").getByRole("link", { name: "1.0.0" }).click();
    seen.oldRelease = await settled(page);
    await page.goBack();
    await page.getByRole("heading", { name: "demo-units 1.1.0" }).waitFor();
    await page.setViewportSize({ width: 360, height: 740 });
    await settled(page);
    seen.widthOnAPhone = await page.evaluate(() => document.documentElement.scrollWidth);
    return seen;
  });

/** The text at each address, after a click on each of its `buttons`. */
export const pages = ({ url, visits }) =>
  browse(async (page) => {
    const texts = {};
    for (const [parameters, buttons] of Object.entries(visits)) {
      await page.goto(`${url}?${parameters}`);
      for (const name of buttons) await button(page, name).click();
      texts[parameters] = await settled(page);
    }
    return { texts, title: await page.title() };
  });

/** The first answer is held back until another package is on the page; then the network fails. */
export const slowThenDown = ({ url, slow, quick }) =>
  browse(async (page) => {
    const held = new Promise((hold) => page.route(isQuery, hold, { times: 1 }));
    await page.goto(url);
    await search(page, slow);
    const route = await held;
    const isLoading = await page.getByRole("status", { name: "Loading" }).isVisible();
    await search(page, quick);
    await settled(page);
    const late = page.waitForResponse((response) => /query\+Releases/.test(response.url()));
    await route.continue();
    await late;
    const afterLateAnswer = await settled(page, ".heading h1");

    await page.route(isQuery, (next) => next.abort(), { times: 1 });
    await search(page, slow);
    const down = await settled(page);
    await button(page, "Try again").click();
    return { isLoading, afterLateAnswer, down, again: await settled(page, ".heading h1") };
  });
