// Calls to the server. The token lasts as long as the tab.

export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export function rememberToken(token) {
  sessionStorage.setItem("token", token);
}

export async function call(path, values = {}, method = "GET") {
  const given = Object.entries(values).filter(([, value]) => value != null && value !== "");
  const token = sessionStorage.getItem("token");
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  const response = await (method === "POST"
    ? fetch(path, {
        method,
        headers: { ...headers, "Content-Type": "application/json" },
        body: JSON.stringify(Object.fromEntries(given)),
      })
    : fetch(`${path}?${new URLSearchParams(given)}`, { method, headers }));
  const body = await response.json().catch(() => ({ detail: response.statusText }));
  if (!response.ok) throw new Refusal(response.status, body.detail);
  return body;
}
