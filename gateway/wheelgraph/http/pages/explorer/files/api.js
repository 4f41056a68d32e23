// The GraphQL client: queries, subscriptions and links to GraphiQL.
import { config, session } from "./config.js";

const endpoint = new URL("../graphql", location.href).href;
const LONGEST_ADDRESS = 6000;
const OWN_FAILURES = ["OVERLOADED", "RATE_LIMITED", "INTERNAL_SERVER_ERROR", "SHUTTING_DOWN"];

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

/**
 * Sends a GET where it can, so that the browser's cache answers until the data may have changed.
 * `confidential` are variables that must be in no address, as histories and logs keep those.
 */
async function send(query, variables, accept, { confidential, signal, cache }) {
  const headers = { accept, ...(token ? { authorization: `Bearer ${token}` } : {}) };
  const address = addressOf(query, variables);
  const response = await (confidential || address.length > LONGEST_ADDRESS
    ? fetch(endpoint, {
        method: "POST",
        headers: { ...headers, "content-type": "application/json" },
        body: JSON.stringify({
          query: withPrefix(query),
          variables: { ...variables, ...confidential },
        }),
        signal,
      })
    : fetch(address, { headers, signal, cache }));
  if (response.status === 401) {
    setToken(null);
    dispatchEvent(new Event("token-refused"));
  }
  return response;
}

/** A source that failed, or the gateway itself. `fetchedAt` dates an old answer that stands in. */
function failureOf({ sourceLabel = "the gateway", reason, message, fetchedAt, retryAfter }) {
  const retryAt = retryAfter && Date.now() + retryAfter * 1000;
  return { source: sourceLabel, reason: reason ? `${reason}.` : message, fetchedAt, retryAt };
}

/** An answer, with its errors sorted into those that a retry may mend, and those that it cannot. */
function answerOf({ data, errors = [], extensions }) {
  const warnings = extensions?.warnings ?? [];
  const kindOf = ({ code, source, isTurnedOff }) => {
    if (isTurnedOff) return "off";
    return source || OWN_FAILURES.includes(code) ? "failed" : "refused";
  };
  const all = [
    ...errors.map(({ message, extensions }) => ({ message, ...extensions })),
    ...warnings,
  ];
  const { off = [], failed = [], refused = [] } = Object.groupBy(all, kindOf);
  // A front end's reader does not know the names of arguments.
  const plain = ({ message }) => message.replace(/^Bad value for `[^`]*`: /, "");
  return {
    data,
    errors,
    failures: failed.map(failureOf),
    refusals: [...new Set(refused.map(plain))],
    turnedOff: [...new Set(off.map(({ sourceLabel }) => sourceLabel))],
    // Only a whole answer can show that something does not exist.
    isWhole: all.length === 0,
  };
}

/** Whether a field of this name could not be found out, anywhere in an answer. */
export const hasFailed = ({ errors }, field) => errors.some(({ path }) => path?.at(-1) === field);

const unreachable = () =>
  answerOf({ errors: [{ message: "it cannot be reached.", extensions: { source: "gateway" } }] });

/** The answer to a query. It never throws: a failure is an answer with an error and no data. */
export async function ask(query, variables, options = {}) {
  try {
    return answerOf(await (await send(query, variables, "application/json", options)).json());
  } catch {
    return unreachable();
  }
}

/** Gives each event of a subscription to `onAnswer`, and returns when the stream has ended. */
export async function subscribe(query, { onOpen, onAnswer, signal }) {
  try {
    const response = await send(query, undefined, "text/event-stream, application/json", {
      signal,
    });
    if (!response.headers.get("content-type").includes("event-stream")) {
      return onAnswer(answerOf(await response.json()));
    }
    onOpen();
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
    if (!signal.aborted) onAnswer(unreachable());
  }
}
