const UNREACHABLE = "Tidings is not answering. Start it again with `tidings serve`, and this page will carry on.";

export async function call(method, path, body, headers = {}) {
  const options = { method, headers: { ...headers, ...(body && { "Content-Type": "application/json" }) } };
  const response = await fetch(`api/${path}`, { ...options, body: body && JSON.stringify(body) }).catch(() => {
    throw new Error(UNREACHABLE);
  });
  const answer = await response.json().catch(() => null);
  if (response.ok) return answer;
  const message = answer?.detail ?? `The server failed (${response.status}). Its terminal may say why.`;
  throw Object.assign(new Error(message), { status: response.status });
}

export const query = (values) => new URLSearchParams(Object.entries(values).filter(([, value]) => value));

export const get = (path, values = {}) => call("GET", `${path}?${query(values)}`);

/** What every view needs: the model's concepts, and the run behind the page, if there is one. */
export const known = { schema: null, concepts: new Map(), run: null };

export async function loadSchema() {
  known.schema = await get("schema");
  known.concepts = new Map(known.schema.concepts.map((concept) => [concept.name, concept]));
}
