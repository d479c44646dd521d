// The left panel: a user's history, or the items of a basket.

import { address, basketAddress } from "./address.js";
import { call } from "./api.js";
import { counted, element, nameOf, number, row } from "./dom.js";

const MOST_HISTORY = 300;
const EARLIEST_CLOCK_TIME = 1e8; // Smaller times only give an order.

export async function titleOf(item) {
  const found = await call("search", { text: item });
  return found.find((one) => one.kind === "item" && one.id === item)?.title ?? item;
}

export async function userPanel(user, overview, current) {
  const isLog = overview.kind !== "ratings";
  const [history, events] = await Promise.all([call("history", { user }), isLog && call("history", { user, events: true })]);
  const entries = events || history;
  const some = entries.length > MOST_HISTORY ? `, the latest ${MOST_HISTORY} shown` : "";
  const note = entries.length ? `A user with ${counted(entries.length, isLog ? "event" : "rating")}${some}` : "No history yet. Pick an item and add it.";
  return { name: user, note, rows: timeline(entries.slice(0, MOST_HISTORY), current), history, isKnown: entries.length > 0 };
}

// The entries under a heading for each day and order.
function timeline(entries, current) {
  return entries.flatMap((entry, place) => {
    const link = row(address({ why: entry.item }), nameOf(entry), figure(entry), entry.item === current);
    const opens = occasion(entry) !== (place ? occasion(entries[place - 1]) : "");
    return opens ? [element("li", { className: "heading" }, occasion(entry) || "Undated"), link] : [link];
  });
}

function occasion({ timestamp, order }) {
  const day = timestamp >= EARLIEST_CLOCK_TIME && new Date(1000 * timestamp).toISOString().slice(0, 10);
  return [day, order && `order ${order}`].filter(Boolean).join(", ");
}

function figure({ rating, event, count }) {
  if (count === undefined) return rating == null ? "seen" : number(rating);
  if (count <= 0) return count ? `returned ${-count}` : "seen";
  return [event, count !== 1 && `× ${count}`].filter(Boolean).join(" ");
}

export async function basketPanel(basket) {
  const titles = await Promise.all(basket.map(titleOf));
  if (basket.length === 1) return { name: titles[0], note: `Item ${basket[0]}. Add others to try a basket.`, rows: [] };
  const rows = titles.map((title, place) => row(basketAddress(basket.toSpliced(place, 1)), title, "remove"));
  return { name: "A basket", note: `${counted(basket.length, "item")}, the latest last`, rows };
}
