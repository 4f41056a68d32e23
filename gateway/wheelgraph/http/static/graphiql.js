"use strict";

const config = JSON.parse(document.getElementById("config").textContent);
const endpoint = location.origin + location.pathname;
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
    clear: () => keys().forEach((key) => delete items[key]),
    get length() {
      return keys().length;
    },
  };
}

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
      const token = form.token.value.trim();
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
    history.replaceState(null, "", link);
    try {
      await navigator.clipboard.writeText(link.href);
      setOutcome("Link copied");
    } catch {
      // Plain HTTP on another host has no clipboard.
      setOutcome("The link is in the address bar");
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
          headers: authorization(token),
          subscriptionUrl: endpoint.replace(/^http/, "ws"),
          wsConnectionParams: authorization(token),
          enableIncrementalDelivery: false,
        }),
        plugins: [GraphiQLPluginExplorer.explorerPlugin({ showAttribution: false })],
        storage: scopedStorage("localStorage"),
        defaultTabs: linked ? [linked, ...examples] : examples,
        defaultQuery: "# Ctrl-Space completes a field, and Ctrl-Enter runs the query.\n",
        defaultEditorToolsVisibility: linked?.variables ? "variables" : false,
        ...linked,
      },
      createElement(GraphiQL.Logo, null, "Wheelgraph"),
      createElement(GraphiQL.Toolbar, null, ({ prettify, merge, copy }) =>
        createElement(Fragment, null, prettify, merge, copy, createElement(ShareButton)),
      ),
    ),
  );
}

start();
