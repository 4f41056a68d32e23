// The GraphQL client: queries, subscriptions and links to GraphiQL.
import { config, session } from "./config.js";

const endpoint = new URL("../graphql", location.href).href;
const LONGEST_ADDRESS = 6000;
const UNREACHABLE = "The gateway cannot be reached.";

let token = session.get("token");

export const hasToken = () => token !== null;

export function setToken(text) {
  token = text;
  session.set("token", text);
}

/** The text with the names of a gateway that has `--type-prefix`. Root fields keep their keys. */
function withPrefix(text) {
  const prefix = config.typePrefix;
  const start = prefix.charAt(0).toLowerCase() + prefix.slice(1);
  const body = text.indexOf("{");
  const head = text.slice(0, body).replace(/\b\w+Input\b/g, (type) => prefix + type);
  let depth = 0;
  const fields = text.slice(body).replace(/[{}()]|\w+/g, (word) => {
    depth += /[{(]/.test(word) - /[})]/.test(word);
    const isRoot = prefix && depth === 1 && /^[a-z]/.test(word);
    return isRoot ? `${word}: ${start}${word[0].toUpperCase()}${word.slice(1)}` : word;
  });
  return (head + fields).trim();
}

function addressOf(query, variables) {
  const parameters = new URLSearchParams({ query: withPrefix(query) });
  if (variables) parameters.set("variables", JSON.stringify(variables));
  return `${endpoint}?${parameters}`;
}

/** The address that opens a query in GraphiQL, without its variables if those do not fit. */
export function graphiqlLink(query, variables) {
  const address = addressOf(query, variables);
  return address.length > LONGEST_ADDRESS ? addressOf(query) : address;
}

/** Sends a GET where it can, so that the browser's cache answers until the data may have changed. */
async function send(query, variables, accept, signal) {
  const headers = { accept, ...(token ? { authorization: `Bearer ${token}` } : {}) };
  const address = addressOf(query, variables);
  const response = await (address.length <= LONGEST_ADDRESS
    ? fetch(address, { headers, signal })
    : fetch(endpoint, {
        method: "POST",
        headers: { ...headers, "content-type": "application/json" },
        body: JSON.stringify({ query: withPrefix(query), variables }),
        signal,
      }));
  if (response.status === 401) {
    setToken(null);
    dispatchEvent(new Event("token-refused"));
  }
  return response;
}

function answerOf({ data, errors = [], extensions }) {
  const warnings = extensions?.warnings ?? [];
  // Only a whole answer can show that something does not exist.
  return { data, errors, warnings, isWhole: errors.length + warnings.length === 0 };
}

const failure = (message) => answerOf({ errors: [{ message, extensions: {} }] });

/** The answer to a query. It never throws: a failure is an answer with an error and no data. */
export async function ask(query, variables, signal) {
  try {
    return answerOf(await (await send(query, variables, "application/json", signal)).json());
  } catch {
    return failure(UNREACHABLE);
  }
}

/** Gives each event of a subscription to `onAnswer`, and returns when the stream has ended. */
export async function subscribe(query, onAnswer, signal) {
  try {
    const response = await send(query, undefined, "text/event-stream, application/json", signal);
    if (!response.headers.get("content-type").includes("event-stream")) {
      return onAnswer(answerOf(await response.json()));
    }
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    let rest = "";
    for (let part = await reader.read(); !part.done; part = await reader.read()) {
      const lines = (rest + part.value).split("\n");
      rest = lines.pop();
      for (const line of lines.filter((each) => each.startsWith("data: {"))) {
        onAnswer(answerOf(JSON.parse(line.slice("data: ".length))));
      }
    }
  } catch {
    if (!signal.aborted) onAnswer(failure(UNREACHABLE));
  }
}
