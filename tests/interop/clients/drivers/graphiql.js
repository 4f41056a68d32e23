import { readFile } from "node:fs/promises";
import { browse, SCREENS, violations } from "./browser.js";

const LIVE_EXAMPLE = "LiveReleases";

const tabs = (page) => page.locator(".graphiql-tab-button");
const textOf = (page, pane) =>
  page
    .locator(`${pane} .CodeMirror`)
    .first()
    .evaluate((editor) => editor.CodeMirror.getValue());
const queryText = (page) => textOf(page, ".graphiql-query-editor");

async function execute(page) {
  await page.locator(".graphiql-query-editor .CodeMirror").waitFor();
  await page.locator(".graphiql-execute-button").click();
  await page.locator(".result-window", { hasText: /"(data|errors)"/ }).waitFor();
  return JSON.parse(await textOf(page, ".result-window"));
}

async function openTab(page, tab) {
  await tab.click();
  await page.locator(".result-window", { hasNotText: "{" }).waitFor();
  const title = await tab.textContent();
  // GraphiQL takes a tenth of a second to notice the operation of another tab.
  await page.waitForFunction(
    (name) => document.querySelector(".CodeMirror").CodeMirror.operationName === name,
    title,
  );
  return title;
}

async function explorerFields(page) {
  await page.getByRole("button", { name: "Show GraphiQL Explorer" }).click();
  const fields = page.locator(".graphiql-explorer-field-view");
  await fields.first().waitFor();
  await fields.getByText("displayName", { exact: true }).first().click();
  await page.locator(".graphiql-query-editor", { hasText: "displayName" }).waitFor();
  return fields.allTextContents();
}

async function runFirstExample(page, url) {
  await page.goto(url);
  return { address: page.url(), answer: await execute(page), explorer: await explorerFields(page) };
}

export const firstExample = ({ url }) => browse((page) => runFirstExample(page, url));

export const everyExample = ({ url }) =>
  browse(async (page) => {
    await page.goto(url);
    await page.locator(".graphiql-query-editor .CodeMirror").waitFor();
    const answers = {};
    for (const tab of await tabs(page).all()) {
      const title = await openTab(page, tab);
      if (title !== LIVE_EXAMPLE) answers[title] = await execute(page);
    }
    await page.getByRole("button", { name: "Show Documentation Explorer" }).click();
    await page.locator(".graphiql-doc-explorer").getByRole("link", { name: "Query" }).click();
    return { answers, docs: await page.locator(".graphiql-doc-explorer").innerText() };
  });

export const liveExample = ({ url, token }) =>
  browse(async (page) => {
    await page.goto(url);
    await page.getByLabel("API token").fill(token);
    await page.getByRole("button", { name: "Continue" }).click();
    await openTab(page, tabs(page).filter({ hasText: LIVE_EXAMPLE }));
    return { answer: await execute(page) };
  });

/** Opens a link in a new browser, shares another query, and opens that one with tabs stored. */
export const links = ({ url, other }) =>
  browse(async (page) => {
    await page.goto(url);
    const first = await execute(page);
    const titles = await tabs(page).allTextContents();
    await page.waitForFunction(() => Object.keys(localStorage).some((key) => /tabState/.test(key)));
    await page.goto(other);
    const second = await execute(page);
    await page.getByRole("button", { name: "Copy a link to this query" }).click();
    await page.getByRole("button", { name: "Link copied" }).waitFor();
    const copied = await page.evaluate(() => navigator.clipboard.readText());
    return { first, titles, second, copied, text: await queryText(page) };
  });

export const signIn = ({ url, wrong, right }) =>
  browse(async (page) => {
    await page.goto(url);
    const enter = async (token) => {
      await page.getByLabel("API token").fill(token);
      await page.getByRole("button", { name: "Continue" }).click();
    };
    await enter(wrong);
    const refusal = await page.getByRole("status").getByText("refused").textContent();
    await enter(right);
    await execute(page);
    await page.reload();
    const afterReload = await execute(page);
    return {
      refusal,
      afterReload,
      stored: await page.evaluate(() => JSON.stringify(localStorage)),
    };
  });

/** Answers the CDN's addresses from the locked packages, with `suffix` added to each file. */
function cdn(suffix = "") {
  const modules = new URL("../../../../gateway/graphiql/node_modules/", import.meta.url);
  return async (route) => {
    const [, name, file] = route
      .request()
      .url()
      .match(/\/npm\/(.+)@[\d.]+\/(.+)/);
    await route.fulfill({
      body: (await readFile(new URL(`${name}/${file}`, modules), "utf8")) + suffix,
      contentType: file.endsWith(".css") ? "text/css" : "text/javascript",
      headers: { "access-control-allow-origin": "*" },
    });
  };
}

export const fromCdn = ({ url }) =>
  browse((page) => runFirstExample(page, url), { standIn: cdn() });

export const fromAlteredCdn = ({ url }) =>
  browse(
    async (page) => {
      await page.goto(url);
      return { status: await page.getByRole("status").textContent() };
    },
    { standIn: cdn(" ") },
  );

async function type(page, text) {
  await page.locator(".graphiql-query-editor textarea").focus();
  await page.keyboard.press("Control+End");
  await page.keyboard.insertText(text);
}

const setPane = (page, place, text) =>
  page
    .locator(".graphiql-editor-tool .CodeMirror")
    .nth(place)
    .evaluate((editor, value) => editor.CodeMirror.setValue(value), text);

const isStored = (page, text) =>
  page.waitForFunction((wanted) => JSON.stringify(localStorage).includes(wanted), text);

export const twoBrowserTabs = ({ url }) =>
  browse(async (first) => {
    const second = await first.context().newPage();
    for (const page of [first, second]) await page.goto(url);
    await second.locator(".graphiql-query-editor .CodeMirror").waitFor();
    await type(first, "# typed first");
    await isStored(first, "typed first");
    await type(second, "# typed second");
    await execute(second);
    await isStored(second, "typed second");
    await type(first, " and just now");
    await first.reload();
    const reloaded = await queryText(first);
    const third = await first.context().newPage();
    await third.goto(url);
    const all = [];
    await tabs(third).first().waitFor();
    for (const tab of await tabs(third).all()) {
      await tab.click();
      all.push(await queryText(third));
    }
    return { reloaded, all };
  });

export const sharing = ({ url }) =>
  browse(async (page) => {
    const share = () => page.getByRole("button", { name: "Copy a link to this query" }).click();
    await page.goto(url);
    await type(page, "\nquery Second { targetPresets { label } }");
    await page.waitForFunction(
      () => document.querySelector(".CodeMirror").CodeMirror.operations?.length === 2,
    );
    await share();
    await page.getByRole("button", { name: "Link copied" }).waitFor();
    const copied = await page.evaluate(() => navigator.clipboard.readText());
    await type(page, "# edited");
    await page.reload();
    const reloaded = await queryText(page);
    await setPane(page, 0, JSON.stringify({ text: "x".repeat(66_000) }));
    const dialog = new Promise((resolve) =>
      page.once("dialog", (each) => each.dismiss().then(() => resolve(each.message()))),
    );
    await share();
    return { copied, reloaded, refusal: await dialog };
  });

export const awkwardMoments = ({ url, token }) =>
  browse(async (page) => {
    await page.goto(url);
    await page.getByLabel("API token").fill(`Bearer ${token}`);
    await page.getByRole("button", { name: "Continue" }).click();
    await setPane(page, 1, JSON.stringify({ Authorization: `Bearer ${token}` }));
    const answer = await execute(page);
    await page.getByRole("button", { name: "Show GraphiQL Explorer" }).click();
    await page.getByRole("button", { name: "New tab" }).click();
    await page.waitForFunction(() => {
      const { x, y, width, height } = document
        .querySelector(".graphiql-tab-active")
        .getBoundingClientRect();
      return document.elementFromPoint(x + width / 2, y + height / 2)?.closest(".graphiql-tab-active");
    });
    await type(page, "\n{ __typename }");
    await page.context().setOffline(true);
    return { answer, offline: await execute(page) };
  });

const press = (locator, screen) => (SCREENS[screen].hasTouch ? locator.tap() : locator.click());

/** The result pane's JSON, once it matches. */
async function shown(page, hasText) {
  await page.locator(".result-window", { hasText }).waitFor();
  return {
    result: JSON.parse(await textOf(page, ".result-window")),
    violations: await violations(page, ".result-window .CodeMirror-code"),
  };
}

/** Starts, stops and starts the live example, signals the gateway, and tries again without it. */
export const stoppedGateway = ({ url, pid, signal, screen }) =>
  browse(async (page) => {
    const button = (name) => page.getByRole("button", { name: `${name} query` });
    async function subscribe() {
      const subscribed = new Promise((resolve) =>
        page.once("websocket", (socket) =>
          socket.on("framesent", ({ payload }) => payload.includes('"subscribe"') && resolve(socket)),
        ),
      );
      await press(button("Execute"), screen);
      return subscribed;
    }
    await page.goto(url);
    await openTab(page, tabs(page).filter({ hasText: LIVE_EXAMPLE }));
    const socket = await subscribe();
    const waiting = await shown(page, /\w/);
    await Promise.all([socket.waitForEvent("close"), press(button("Stop"), screen)]);
    await subscribe();
    // An answer to a later request shows that the gateway has taken the subscription.
    await page.request.get(`${url}?query={__typename}`, { headers: { accept: "application/json" } });
    process.kill(pid, signal);
    const ended = await shown(page, "errors");
    await Promise.all([page.waitForEvent("websocket"), press(button("Execute"), screen)]);
    const again = await shown(page, "errors");
    await openTab(page, tabs(page).first());
    await press(button("Execute"), screen);
    return { waiting, ended, again, query: await shown(page, "errors") };
  }, SCREENS[screen]);

/** Runs a link's operation with the button and the keys, then its first one, then another tab's. */
export const namedOperation = ({ url, screen }) =>
  browse(async (page) => {
    const play = () => press(page.locator(".graphiql-execute-button"), screen);
    async function ran(action) {
      await page.getByRole("button", { name: "Execute query" }).waitFor();
      const isRun = (response) => response.request().postData()?.includes('"Introspection') === false;
      const [response] = await Promise.all([page.waitForResponse(isRun), action()]);
      return Object.keys((await response.json()).data);
    }
    await page.goto(url);
    await page.locator(".graphiql-query-editor .CodeMirror").waitFor();
    const byButton = await ran(play);
    const { violations } = await shown(page, "data");
    await page.locator(".graphiql-query-editor textarea").focus();
    const byKeys = await ran(() => page.keyboard.press("Control+Enter"));
    const title = await tabs(page).first().textContent();
    await page.keyboard.press("Control+Home");
    const atCursor = await ran(() => page.keyboard.press("Control+Enter"));
    await page.goto(url);
    await page.locator(".graphiql-query-editor .CodeMirror").waitFor();
    await openTab(page, tabs(page).filter({ hasText: /^Package$/ }));
    return { byButton, byKeys, title, atCursor, inOtherTab: await ran(play), violations };
  }, SCREENS[screen]);

export const withoutCdn = ({ url, screen }) =>
  browse(async (page) => {
    await page.goto(url);
    const advice = await page.locator(".notice").innerText();
    const found = await violations(page, ".notice");
    await press(page.getByRole("link", { name: "explorer" }), screen);
    await page.locator("main h1").waitFor();
    return { advice, violations: found, explorer: page.url() };
  }, SCREENS[screen]);

export const firstResult = ({ url }) =>
  browse(async (page) => {
    await page.goto(url);
    await page.locator(".graphiql-query-editor .CodeMirror").waitFor();
    await page.locator(".graphiql-execute-button").click();
    return shown(page, /\w/);
  });
