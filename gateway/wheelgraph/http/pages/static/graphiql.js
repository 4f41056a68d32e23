const config = JSON.parse(document.getElementById("config").textContent);
const endpoint = location.origin + location.pathname;
const TABS_KEY = "graphiql:tabState";
const LONGEST_LINK = 60_000; // The gateway takes addresses of up to 64 KiB.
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
  return { query: parameters.get("query"), variables: parameters.get("variables") ?? "" };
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

/** `fetch` with the token, unless the Headers pane has one, and a message if the network fails. */
const fetchWith = (token) => async (url, options) => {
  const headers = new Headers(options.headers);
  if (token && !headers.has("authorization")) headers.set("authorization", `Bearer ${token}`);
  try {
    return await fetch(url, { ...options, headers });
  } catch {
    return Response.json({ errors: [{ message: "The gateway cannot be reached." }] });
  }
};

async function start() {
  if (!window.GraphiQL || !window.GraphiQLPluginExplorer || !window.ReactDOM) {
    statusLine.textContent =
      "GraphiQL's files could not be loaded; the API itself does not need them. To serve them " +
      "from the gateway, run `make graphiql` where npm is installed, and restart it.";
    return;
  }
  const token = config.needsToken ? await obtainToken() : null;
  const linked = linkedOperation();
  const examples = config.examples.map((query) => ({ query }));
  const { createElement, Fragment } = React;

  ReactDOM.createRoot(document.getElementById("root")).render(
    createElement(
      GraphiQL,
      {
        fetcher: GraphiQL.createFetcher({
          url: endpoint,
          fetch: fetchWith(token),
          subscriptionUrl: endpoint.replace(/^http/, "ws"),
          wsConnectionParams: authorization(token),
        }),
        plugins: [GraphiQLPluginExplorer.explorerPlugin({ showAttribution: false })],
        storage,
        defaultTabs: linked ? [linked, ...examples] : examples,
        defaultQuery: "# Ctrl-Space completes a field, and Ctrl-Enter runs the query.\n",
        defaultEditorToolsVisibility: linked?.variables ? "variables" : false,
        ...linked,
      },
      createElement(GraphiQL.Logo, null, "Wheelgraph", createElement(TabKeeper)),
      createElement(GraphiQL.Toolbar, null, ({ prettify, merge, copy }) =>
        createElement(Fragment, null, prettify, merge, copy, createElement(ShareButton)),
      ),
    ),
  );
}

start();
