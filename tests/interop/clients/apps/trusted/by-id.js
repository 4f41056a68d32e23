export async function fetchById(url, documentId, variables = {}) {
  const search = new URLSearchParams({ documentId, variables: JSON.stringify(variables) });
  return (await fetch(`${url}?${search}`)).json();
}
