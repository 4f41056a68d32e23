const endpoint = document.querySelector('meta[name="graphql-url"]').content;

/** Asks by GET, so that the browser's cache answers until the data may have changed. */
export async function ask(query, variables) {
  const parameters = new URLSearchParams({ query, variables: JSON.stringify(variables) });
  const {
    data,
    errors = [],
    extensions,
  } = await fetch(`${endpoint}?${parameters}`, {
    headers: { accept: "application/graphql-response+json" },
  })
    .then((response) => response.json())
    .catch(() => Promise.reject(new Error(`Wheelgraph does not answer at ${endpoint}.`)));

  // A null with an error is "could not find out". A null alone is "there is none".
  if (errors.length && (!data || Object.values(data).includes(null))) {
    throw new Error(errors[0].message);
  }
  return { data, errors, warnings: extensions?.warnings ?? [] };
}
