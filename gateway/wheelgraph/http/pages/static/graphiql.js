const config = JSON.parse(document.getElementById("config").textContent);
const endpoint = location.origin + location.pathname;
const TABS_KEY = "graphiql:tabState";
const LONGEST_LINK = 60_000; // The gateway takes addresses of up to 64 KiB.
const NO_EVENT_YET = "No event has arrived yet.";
const NO_EVENT_EVER = "This gateway serves a snapshot, so no new release will appear.";
const NO_SOCKET = "The gateway cannot be reached over a WebSocket, so the subscription has ended.";
const statusLine = document.getElementById("status");

// Gateways that share an origin, or that follow one another on a port, each keep their own tabs.
const namespace = `wheelgraph:${location.pathname}:${config.flavor}:`;

/** The part of `localStorage` or `sessionStorage` that is this gateway's; memory if it is blocked. */
function scopedStorage(kind) {
  let items = {};
  try {
    items = window[kind] ?? items;
  } catch {}
  const keys = () => Object.keys(items).filter((key) => key.startsWith(namespace));
  return {
    getItem: (key) => items[namespace + key] ?? null,
    setItem: (key, value) => (items[namespace + key] = value),
    removeItem: (key) => delete items[namespace + key],
    clear() {
      for (const key of keys()) delete items[key];
    },
    get length() {
      return keys().length;
    },
  };
}

const contentOf = (tab) => JSON.stringify([tab.query ?? "", tab.variables || ""]);

/**
 * GraphiQL's storage. Each browser tab keeps its own state, and the lasting copy keeps the queries
 * of all of them, since GraphiQL alone would let the last writer win.
 */
function editorStorage() {
  const [own, lasting] = [scopedStorage("sessionStorage"), scopedStorage("localStorage")];
  const seen = new Set();

  /** With `adopts`, they become this page's own, so that closing one removes it. */
  function withOthersTabs(text, { adopts = false } = {}) {
    try {
      const state = JSON.parse(text);
      for (const tab of state.tabs) seen.add(contentOf(tab));
      const stored = JSON.parse(lasting.getItem(TABS_KEY))?.tabs ?? [];
      const others = stored.filter((tab) => !seen.has(contentOf(tab)));
      for (const tab of adopts ? others : []) seen.add(contentOf(tab));
      state.tabs.push(...others.map((tab) => ({ ...tab, id: Math.random().toString(36) })));
      return JSON.stringify(state);
    } catch {
      return text;
    }
  }

  return {
    getItem(key) {
      const text = own.getItem(key) ?? lasting.getItem(key);
      return key === TABS_KEY ? withOthersTabs(text, { adopts: true }) : text;
    },
    setItem(key, text) {
      own.setItem(key, text);
      lasting.setItem(key, key === TABS_KEY ? withOthersTabs(text) : text);
    },
    removeItem(key) {
      own.setItem(key, "");
      lasting.removeItem(key);
    },
    clear() {
      own.clear();
      lasting.clear();
    },
    get length() {
      return lasting.length;
    },
  };
}

const storage = editorStorage();
const authorization = (token) => (token ? { authorization: `Bearer ${token}` } : {});

/** Why the gateway does not take this token, or null when it does. */
async function refusalOf(token) {
  try {
    const { status } = await fetch(`${endpoint}?query={__typename}`, {
      headers: { accept: "application/json", ...authorization(token) },
      cache: "no-store",
    });
    return status === 401 ? "The gateway refused that token." : null;
  } catch {
    return "The gateway cannot be reached.";
  }
}

async function obtainToken() {
  const session = scopedStorage("sessionStorage");
  const kept = session.getItem("token");
  if (kept !== null && !(await refusalOf(kept))) return kept;

  const form = document.getElementById("sign-in");
  statusLine.textContent = "This gateway needs an API token. It is kept until you close this tab.";
  form.hidden = false;
  form.token.focus();
  return new Promise((resolve) => {
    form.addEventListener("submit", async (event) => {
      event.preventDefault();
      const token = form.token.value.trim().replace(/^bearer +/i, "");
      const refusal = await refusalOf(token);
      if (refusal) {
        statusLine.textContent = refusal;
      } else {
        session.setItem("token", token);
        resolve(token);
      }
    });
  });
}

/** The operation that the page's address carries, in the parameters of a GraphQL GET. */
function linkedOperation() {
  const parameters = new URLSearchParams(location.search);
  if (!parameters.get("query")) return null;
  // Otherwise a reload would bring this text back, in front of what has been typed since.
  history.replaceState(null, "", endpoint);
  return {
    query: parameters.get("query"),
    variables: parameters.get("variables") ?? "",
    operationName: parameters.get("operationName") || undefined,
  };
}

/** Puts the cursor in the operation of that name, and calls `onLeave` when the cursor next moves. */
function OperationCursor({ name, onLeave }) {
  const { queryEditor, setOperationName } = GraphiQL.React.useEditorContext({ nonNull: true });
  React.useEffect(() => {
    if (!queryEditor) return;
    const operation = queryEditor.operations?.find((each) => each.name?.value === name);
    if (operation) queryEditor.setCursor(queryEditor.posFromIndex(operation.loc.start));
    setOperationName(name);
    queryEditor.on("cursorActivity", onLeave);
    return () => queryEditor.off("cursorActivity", onLeave);
  }, [queryEditor]);
  return null;
}

function ShareButton() {
  const { ToolbarButton, useEditorContext } = GraphiQL.React;
  const { queryEditor, variableEditor } = useEditorContext({ nonNull: true });
  const [outcome, setOutcome] = React.useState(null);

  async function share() {
    const link = new URL(endpoint);
    link.searchParams.set("query", queryEditor.getValue());
    const variables = variableEditor.getValue().trim();
    if (variables) link.searchParams.set("variables", variables);
    if (queryEditor.operations?.length > 1) {
      const name = queryEditor.operationName ?? queryEditor.operations[0].name?.value;
      link.searchParams.set("operationName", name);
    }
    if (link.href.length > LONGEST_LINK) {
      return alert("This query and its variables are too long for a link.");
    }
    try {
      await navigator.clipboard.writeText(link.href);
      setOutcome("Link copied");
    } catch {
      // Plain HTTP on another host has no clipboard.
      prompt("Copy this link:", link.href);
    }
    setTimeout(setOutcome, 2500, null);
  }

  const chain = "M10 14l4-4M11 6l2-2a4.9 4.9 0 0 1 7 7l-2 2M13 18l-2 2a4.9 4.9 0 0 1-7-7l2-2";
  return React.createElement(
    ToolbarButton,
    { label: outcome ?? "Copy a link to this query", onClick: share },
    React.createElement(
      "svg",
      { className: "graphiql-toolbar-icon", viewBox: "0 0 24 24", "aria-hidden": true },
      React.createElement("path", {
        d: outcome ? "M4 13l5 5L20 7" : chain,
        fill: "none",
        stroke: "currentColor",
        strokeWidth: 1.5,
        strokeLinecap: "round",
      }),
    ),
  );
}

/** Keeps the open tab in view, and saves the last keystrokes, which GraphiQL stores with a delay. */
function TabKeeper() {
  const context = GraphiQL.React.useEditorContext({ nonNull: true });
  const { activeTabIndex, tabs, queryEditor, variableEditor } = context;
  React.useEffect(() => {
    document.querySelector(".graphiql-tab-active")?.scrollIntoView({ inline: "nearest" });
  }, [activeTabIndex, tabs.length]);
  React.useEffect(() => {
    function save() {
      if (!queryEditor || !variableEditor) return;
      const typed = { query: queryEditor.getValue(), variables: variableEditor.getValue() };
      // GraphiQL stores neither headers nor responses.
      const saved = tabs.map((tab, at) => ({
        ...tab,
        ...(at === activeTabIndex ? typed : {}),
        headers: null,
        response: null,
      }));
      storage.setItem(TABS_KEY, JSON.stringify({ tabs: saved, activeTabIndex }));
      for (const [key, text] of Object.entries(typed)) storage.setItem(`graphiql:${key}`, text);
    }
    addEventListener("pagehide", save);
    return () => removeEventListener("pagehide", save);
  });
  return null;
}

const failure = (message) => ({ errors: [{ message }] });

/** `fetch` with the token, unless the Headers pane has one, and a message if the network fails. */
const fetchWith = (token) => async (url, options) => {
  const headers = new Headers(options.headers);
  if (token && !headers.has("authorization")) headers.set("authorization", `Bearer ${token}`);
  try {
    const response = await fetch(url, { ...options, headers });
    if (/json|multipart/.test(response.headers.get("content-type"))) return response;
    return Response.json(failure(`HTTP ${response.status} came in place of the gateway's answer.`));
  } catch {
    return Response.json(failure("The gateway cannot be reached."));
  }
};

/** The fetcher, with words for a subscription that waits and for a connection that breaks. */
const withMessages = (fetcher) => async (request, options) => {
  const answer = await fetcher(request, options);
  if (!options?.documentAST || !answer[Symbol.asyncIterator]) return answer;
  const { operation } =
    GraphiQL.GraphQL.getOperationAST(options.documentAST, request.operationName) ?? {};
  async function* results() {
    if (operation === "subscription") yield config.isSnapshot ? NO_EVENT_EVER : NO_EVENT_YET;
    try {
      yield* answer;
    } catch (error) {
      // The gateway's own errors come as a list, and a socket that cannot open gives no message.
      if (Array.isArray(error)) throw error;
      yield failure(error.message ? `The request failed: ${error.message}` : NO_SOCKET);
    }
  }
  // A generator's own `return` would keep the Stop button waiting for the next event.
  return Object.assign(results(), { return: () => answer.return() });
};

async function start() {
  if (!window.GraphiQL || !window.GraphiQLPluginExplorer || !window.ReactDOM) {
    statusLine.textContent = "GraphiQL's files could not be loaded.";
    document.getElementById("advice").hidden = false;
    return;
  }
  const token = config.needsToken ? await obtainToken() : null;
  const linked = linkedOperation();
  const examples = config.examples.map((query) => ({ query }));
  const { createElement, Fragment } = React;
  const fetcher = GraphiQL.createFetcher({
    url: endpoint,
    fetch: fetchWith(token),
    subscriptionUrl: endpoint.replace(/^http/, "ws"),
    wsConnectionParams: authorization(token),
  });
  const props = {
    fetcher: withMessages(fetcher),
    plugins: [GraphiQLPluginExplorer.explorerPlugin({ showAttribution: false })],
    storage,
    defaultTabs: linked ? [linked, ...examples] : examples,
    defaultQuery: "# Ctrl-Space completes a field, and Ctrl-Enter runs the query.\n",
    defaultEditorToolsVisibility: linked?.variables ? "variables" : false,
    ...linked,
  };

  function Page() {
    // GraphiQL runs this operation whatever the tab, so it holds only until the cursor moves.
    const [name, setName] = React.useState(linked?.operationName);
    const cursor =
      name && createElement(OperationCursor, { name, onLeave: () => setName(undefined) });
    return createElement(
      GraphiQL,
      { ...props, operationName: name },
      createElement(GraphiQL.Logo, null, "Wheelgraph", createElement(TabKeeper)),
      createElement(GraphiQL.Toolbar, null, ({ prettify, merge, copy }) =>
        createElement(Fragment, null, prettify, merge, copy, createElement(ShareButton), cursor),
      ),
    );
  }
  ReactDOM.createRoot(document.getElementById("root")).render(createElement(Page));
}

start();
