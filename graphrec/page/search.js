// The search box and the filter box.

import { address, basketAddress, currentView, subjectAddress } from "./address.js";
import { call } from "./api.js";
import { $, element, fillList, nameOf, onSubmit, reporting, row } from "./dom.js";

const FIRST_FOUND = 6;
const MOST_FOUND = 1000;

export const foundRow = (found) => row(subjectAddress(found.kind, found.id), nameOf(found), found.kind);

function rowInView(found) {
  const { user, item: basket } = currentView();
  if (found.kind === "item" && user) return row(address({ why: found.id }), nameOf(found), "item: why, or rate");
  const listed = foundRow(found);
  if (found.kind === "item" && basket) listed.append(addLink(basket, found.id));
  return listed;
}

export const addLink = (basket, item) => element("a", { href: basketAddress([...basket, item]), className: "add", tabIndex: -1 }, "Add to basket");

async function search(n = FIRST_FOUND) {
  const text = $("#search").text.value.trim();
  const found = text ? await call("search", { text, n: n + 1 }) : [];
  if (text !== $("#search").text.value.trim()) return;
  const shown = ["user", "item"].flatMap((kind) => found.filter((one) => one.kind === kind).slice(0, n));
  const rows = shown.map(rowInView);
  if (shown.length < found.length && 4 * n < MOST_FOUND) rows.push(moreRow(4 * n, rows.length));
  if (text && !found.some((one) => one.kind === "user" && one.id === text)) {
    rows.push(row(subjectAddress("user", text), text, "start as a new user"));
  }
  fillList($("#found"), rows).hidden = !rows.length;
}

function moreRow(n, place) {
  const more = row("#", "More results", "");
  more.onclick = reporting(async (event) => {
    event.preventDefault();
    event.stopPropagation();
    await search(n);
    $("#found").children[place]?.firstChild.focus();
  });
  return more;
}

function closeSearch() {
  if ($("#found").contains(document.activeElement)) $("#search").text.focus();
  $("#search").reset();
  $("#found").hidden = true;
}

// If no item has the value that a filter asks for: the values that they do have.
export async function filterAdvice(where) {
  const [, property, like] = where.match(/^([^=!<>]+)=(.+)$/) ?? [];
  const values = property ? await call("values", { property, like, n: 20 }).catch(() => []) : [];
  if (!values.length || values[0].value.toLowerCase() === like.trim().toLowerCase()) return null;
  const link = ({ value }) => element("a", { href: address({ where: `${property}=${value}` }) }, value);
  const guess = values[0].close ? ["Did you mean ", link(values[0]), "? "] : [];
  const choices = values.flatMap((one) => [", ", link(one)]).slice(1);
  return [`No item has ${where}. `, ...guess, "Choose from: ", ...choices, "."];
}

export function startSearch() {
  const applyFilter = () => (location.hash = address({ where: $("#filter").where.value.trim(), why: null }));
  onSubmit($("#filter"), applyFilter);
  $("#filter").oninput = (event) => event.target.value || applyFilter();
  $("#search").oninput = reporting(() => search());
  $("#search").text.onkeydown = (event) => {
    if (event.key !== "ArrowDown") return;
    event.preventDefault();
    $("#found a")?.focus();
  };
  $("#found").onclick = closeSearch;
  onSubmit($("#search"), async () => {
    await search();
    $("#found a")?.click();
  });
  addEventListener("keydown", (event) => {
    if (event.key === "Escape") closeSearch();
    if (event.key !== "/" || event.target.matches("input")) return;
    event.preventDefault();
    $("#search").text.focus();
  });
}
