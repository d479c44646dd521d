// The explorer. What is being looked at lives in the address, so Back and bookmarks work.

import { call, rememberToken } from "./api.js";

const MOST_HISTORY = 300;
const MOST_TERMS = 50;
const $ = (selector) => document.querySelector(selector);
const nameOf = (row) => row.title ?? row.item ?? row.id;
const number = (value) => Number(value.toPrecision(3)).toString();
const state = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

let drawing;
let rendering = 0;

// Children that are strings become text, never markup.
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter((child) => child != null));
  return made;
}

function address(changes) {
  const next = Object.entries({ ...state(), ...changes }).filter(([, value]) => value);
  return `#${new URLSearchParams(next)}`;
}

const subjectAddress = (kind, id) => address({ user: null, item: null, why: null, [kind]: id });

function row(href, name, figure, current) {
  const link = element("a", { href, title: name }, element("span", {}, name), element("small", {}, figure));
  if (current) link.ariaCurrent = "true";
  return element("li", {}, link);
}

function report(error) {
  $("#login").hidden = error?.status !== 401;
  $("#problem").hidden = !error || error.status === 401;
  $("#problem").textContent = error?.message ?? "";
}

const reporting = (action) => async (event) => {
  try {
    await action(event);
  } catch (error) {
    report(error);
  }
};

async function render() {
  const turn = ++rendering;
  const view = state();
  const models = await call("models");
  $("#filter").where.value = view.where ?? "";
  const show = await (view.user || view.item ? subjectView : welcomeView)(view, models);
  if (turn !== rendering) return; // A later click has overtaken this one.
  $("main").hidden = !(view.user || view.item);
  $("#welcome").hidden = !$("main").hidden;
  report(null);
  show();
}

async function welcomeView(_view, models) {
  const found = await call("search", { n: 6 });
  return () => {
    $("#starts").replaceChildren(...found.map(foundRow));
    if (!models.length) report(new Error("There is no model yet. Run graphrec build."));
  };
}

const foundRow = (found) => row(subjectAddress(found.kind, found.id), nameOf(found), found.kind);

async function subjectView(view, allModels) {
  const models = allModels.filter((model) => view.user || model.edge_type === "SIMILAR_ITEM");
  const names = models.map((model) => model.model);
  const pick = (wanted, fallback) => (names.includes(wanted) ? wanted : fallback);
  const left = pick(view.left, names[0]);
  const sides = Object.entries({ left, right: pick(view.right, names.find((name) => name !== left)) });
  const columns = await Promise.all(
    sides.filter(([, name]) => name).map(async ([side, model]) => {
      const asked = { model, where: view.where };
      const listing = view.user ? call("recommend", { ...asked, user: view.user }) : call("basket", { ...asked, item: view.item });
      return { side, model, ...(await listing.then((rows) => ({ rows }), (error) => ({ rows: [], error }))) };
    }),
  );
  const chosen = columns.find((column) => column.side === view.by) ?? columns[0];
  const item = view.why ?? chosen?.rows[0]?.item;
  const subject = await (view.user ? userPanel(view.user) : itemPanel(view.item));
  const why = await (view.user ? whyPanel(view.user, item, chosen?.model, subject.history) : neighbourPanel(view.item, subject.name, chosen?.rows));
  return () => {
    $("#subject h1").textContent = subject.name;
    $("#subject .note").textContent = subject.note;
    $("#subject ol").replaceChildren(...subject.rows);
    $("#columns").replaceChildren(...columns.map((column) => listColumn(view, column, models, column === chosen && item)));
    $("#why h2").replaceChildren(...why.heading);
    $("#verdict").textContent = why.verdict;
    $("#rate").replaceChildren(...why.controls);
    $("#why tbody").replaceChildren(...why.terms.slice(0, MOST_TERMS).map(termRow));
    drawing?.destroy();
    drawing = drawPaths($("#paths"), why.terms);
    drawing.on("tap", "node", ({ target }) => {
      const [, kind, id] = target.id().match(/^(\w+):(.*)$/s);
      if (kind !== "cluster") location.hash = subjectAddress(kind, id);
    });
    $("#paths").drawing = drawing;
  };
}

async function userPanel(user) {
  const history = await call("history", { user });
  const figure = (rated) => (rated.rating == null ? "seen" : number(rated.rating));
  const rows = history.slice(0, MOST_HISTORY).map((rated) => row(address({ why: rated.item }), nameOf(rated), figure(rated)));
  const note = history.length ? `A user with ${history.length.toLocaleString()} rated` : "Nothing rated yet. Pick an item and rate it.";
  return { name: user, note, rows, history };
}

async function titleOf(item) {
  const found = await call("search", { text: item, n: 1 });
  return found.find((one) => one.kind === "item" && one.id === item)?.title ?? item;
}

async function itemPanel(item) {
  return { name: await titleOf(item), note: `Item ${item}`, rows: [] };
}

function listColumn(view, { side, model, rows, error }, models, current) {
  const options = models.map((one) => element("option", { value: one.model, selected: one.model === model }, one.model));
  const select = element("select", { ariaLabel: `The ${side} model` }, ...options);
  select.onchange = () => (location.hash = address({ [side]: select.value, by: side, why: null }));
  const { changes } = models.find((one) => one.model === model);
  const note = error?.message ?? (changes ? `${changes.toLocaleString()} changed since the edges were built` : "Edges up to date");
  const listed = rows.map((one) => {
    const href = view.user ? address({ why: one.item, by: side }) : subjectAddress("item", one.item);
    return row(href, nameOf(one), one.source === "model" ? number(one.score) : one.source, view.user && one.item === current);
  });
  return element("section", { id: side }, select, element("p", { className: "note" }, note), element("ol", { className: "rows" }, ...listed));
}

async function whyPanel(user, item, model, history) {
  if (!item) return { heading: ["Nothing to list"], verdict: "", controls: [], terms: [] };
  const [terms, title, scale] = await Promise.all([
    model && history.length ? call("explain", { user, item, model }) : [],
    titleOf(item),
    call("scale"),
  ]);
  const paths = terms.filter((term) => term.route.length).length;
  const score = terms.reduce((sum, term) => sum + term.contribution, 0);
  const some = paths > MOST_PATHS ? `, the strongest ${MOST_PATHS} drawn` : "";
  return {
    heading: ["Why ", element("a", { href: subjectAddress("item", item) }, title)],
    verdict: paths ? `${model}: score ${number(score)} from ${paths} path${paths > 1 ? "s" : ""}${some}` : "No path leads to it yet",
    controls: rateControls(user, item, scale, history.find((rated) => rated.item === item)),
    terms,
  };
}

function neighbourPanel(item, name, rows = []) {
  const terms = rows
    .filter((one) => one.source === "model")
    .map((one) => ({
      start: { kind: "item", id: item, title: name },
      contribution: one.score,
      explanation: nameOf(one),
      route: [{ type: "SIMILAR_ITEM", label: number(one.score), forwards: true, kind: "item", id: one.item, title: one.title }],
    }));
  return { heading: ["What it speaks for"], verdict: terms.length ? "" : "No edges. An item model gives them: graphrec build", controls: [], terms };
}

const termRow = (term) => element("tr", {}, element("td", {}, number(term.contribution)), element("td", {}, term.explanation));

function rateControls(user, item, scale, rated) {
  const change = (method, rating) =>
    reporting(async () => {
      await call("rate", { user, item, rating }, method);
      history.replaceState(null, "", address({ why: null }));
      await render();
    });
  const button = (label, onclick, pressed) => element("button", { onclick, ariaPressed: pressed }, label);
  const remove = rated ? [button("Remove", change("DELETE"))] : [];
  if (scale.low == null) return rated ? remove : [button("Add to history", change("POST"))];
  const { low, high } = scale;
  const step = high - low <= 2 || high - low > 10 ? (high - low) / 4 : 1;
  const values = Array.from({ length: Math.floor((high - low) / step) + 1 }, (_, n) => high - n * step).reverse();
  return ["Rate it", ...values.map((value) => button(number(value), change("POST", value), value === rated?.rating)), ...remove];
}

async function search() {
  const text = $("#search").text.value.trim();
  const found = text ? await call("search", { text, n: 6 }) : [];
  if (text !== $("#search").text.value.trim()) return;
  const rows = found.map((one) =>
    one.kind === "item" && state().user ? row(address({ why: one.id }), nameOf(one), "item: why, or rate") : foundRow(one),
  );
  if (text && !found.some((one) => one.kind === "user" && one.id === text)) rows.push(row(subjectAddress("user", text), text, "new user"));
  $("#found").replaceChildren(...rows);
  $("#found").hidden = !rows.length;
}

function closeSearch() {
  $("#search").reset();
  $("#found").hidden = true;
}

function onSubmit(form, action) {
  $(form).onsubmit = reporting((event) => {
    event.preventDefault();
    return action(event.target);
  });
}

$("#search").oninput = reporting(search);
$("#found").onclick = closeSearch;
onSubmit("#search", async () => {
  await search();
  $("#found a")?.click();
});
onSubmit("#filter", (form) => (location.hash = address({ where: form.where.value.trim(), why: null })));
onSubmit("#login", (form) => {
  rememberToken(form.token.value);
  return render();
});
addEventListener("keydown", (event) => event.key === "Escape" && closeSearch());
addEventListener("hashchange", reporting(render));
reporting(render)();
