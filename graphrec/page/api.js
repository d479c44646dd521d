// Calls to the server. The token lasts as long as the tab.

export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export function rememberToken(token) {
  if (/[^ -~]/.test(token)) throw new Refusal(401, "The token has a character that cannot be sent, such as a curly quote.");
  sessionStorage.setItem("token", token.trim());
}

// A list is given as a repeated parameter.
export const queryOf = (entries) => new URLSearchParams(entries.flatMap(([name, value]) => [value].flat().map((one) => [name, one])));

export async function call(path, values = {}, method = "GET") {
  const given = Object.entries(values).filter(([, value]) => value != null && value !== "");
  const token = sessionStorage.getItem("token");
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  const sent =
    method === "POST"
      ? fetch(path, {
          method,
          headers: { ...headers, "Content-Type": "application/json" },
          body: JSON.stringify(Object.fromEntries(given)),
        })
      : fetch(`${path}?${queryOf(given)}`, { method, headers });
  const response = await sent.catch(() => {
    throw new Refusal(503, "The server does not answer. Is graphrec serve still running?");
  });
  if (response.status === 401) throw new Refusal(401, token ? "That is not this server's token." : "");
  const body = await response.json().catch(() => ({ detail: response.statusText }));
  if (!response.ok) throw new Refusal(response.status, body.detail);
  return body;
}
