// What is being looked at lives in the address, so Back and bookmarks work.

import { queryOf } from "./api.js";

// `item` is a list: one item, or a basket.
export function currentView() {
  const given = new URLSearchParams(location.hash.slice(1));
  return { ...Object.fromEntries(given), item: given.has("item") ? given.getAll("item") : undefined };
}

export function address(changes) {
  const next = Object.entries({ ...currentView(), ...changes }).filter(([, value]) => value);
  return `#${queryOf(next)}`;
}

export const basketAddress = (items) => subjectAddress("item", items);
export const subjectAddress = (kind, id) => address({ user: null, item: null, why: null, [kind]: id });
