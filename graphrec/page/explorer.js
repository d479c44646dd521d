// The explorer: a user or an item, the lists of two models, and why an item is listed.

import { address, currentView, subjectAddress } from "./address.js";
import { call, rememberToken } from "./api.js";
import { $, counted, element, fillList, keepingFocus, nameOf, number, onSubmit, report, reporting, row, whileBusy } from "./dom.js";
import { rateControls } from "./rating.js";
import { filterAdvice, foundRow, startSearch } from "./search.js";
import { showWhy, total } from "./why.js";

const MOST_HISTORY = 300;

let rendering = 0;

// A view fetches all that it needs, and returns the function that shows it.
const render = () =>
  whileBusy(async () => {
    const turn = ++rendering;
    const view = currentView();
    $("#filter").where.value = view.where ?? "";
    const [overview, models] = await Promise.all([call("overview"), call("models")]);
    const show = await (view.user || view.item ? subjectView : welcomeView)(view, overview, models);
    if (turn !== rendering) return; // A later click has overtaken this one.
    keepingFocus(() => {
      $("main").hidden = !(view.user || view.item);
      $("#welcome").hidden = !$("main").hidden;
      $("#properties").replaceChildren(...overview.properties.map((name) => element("option", { value: `${name}=` })));
      report(null);
      show();
    });
  });

const freshness = ({ changes }) => (changes ? `${counted(changes, "change")} since the edges were built` : "Edges up to date");

async function welcomeView(_view, overview, models) {
  const found = await call("search", { n: 6 });
  const modelRow = (one) => {
    const cells = [one.model + (one.model === overview.model ? " (default)" : ""), counted(one.edges, "edge"), freshness(one)];
    return element("tr", {}, ...cells.map((cell) => element("td", {}, cell)));
  };
  return () => {
    fillList($("#starts"), found.map(foundRow));
    $("#models").replaceChildren(...models.map(modelRow));
    if (!models.length) report(new Error("There is no model yet. Run graphrec build."));
  };
}

async function subjectView(view, overview, allModels) {
  const models = allModels.filter((model) => view.user || model.edge_type === "SIMILAR_ITEM");
  const columns = await listsOf(view, [overview.model, ...models.map((model) => model.model)], models);
  const chosen = columns.find((column) => column.side === view.by) ?? columns[0];
  const item = view.user && (view.why ?? chosen?.rows[0]?.item);
  const subject = await (view.user ? userPanel(view.user, item) : itemPanel(view.item));
  let why;
  if (item) why = await whyPanel({ user: view.user, item }, chosen?.model, overview, subject.history);
  else if (chosen?.rows.length) why = neighbourPanel(view.item, subject.name, chosen.rows);
  else why = await emptyPanel(view, chosen);
  return () => {
    $("#subject h1").textContent = subject.name;
    $("#subject .note").textContent = subject.note;
    fillList($("#subject ol"), subject.rows);
    $("#columns").replaceChildren(...columns.map((column) => listColumn(view, column, models, column === chosen && item)));
    showWhy(why);
  };
}

function listsOf(view, preferred, models) {
  const pick = (...wanted) => wanted.find((name) => models.some((model) => model.model === name));
  const left = pick(view.left, ...preferred);
  const right = pick(view.right, ...preferred.filter((name) => name !== left));
  const sides = Object.entries({ left, right }).filter(([, model]) => model);
  return Promise.all(
    sides.map(async ([side, model]) => {
      const listing = call(view.user ? "recommend" : "basket", { model, where: view.where, user: view.user, item: view.item });
      return { side, model, ...(await listing.then((rows) => ({ rows }), (error) => ({ rows: [], error }))) };
    }),
  );
}

async function userPanel(user, current) {
  const history = await call("history", { user });
  const figure = (rated) => (rated.rating == null ? "seen" : number(rated.rating));
  const rows = history.slice(0, MOST_HISTORY).map((rated) => row(address({ why: rated.item }), nameOf(rated), figure(rated), rated.item === current));
  const some = history.length > MOST_HISTORY ? `, the latest ${MOST_HISTORY} shown` : "";
  const note = history.length ? `A user with ${counted(history.length, "item")}${some}` : "No history yet. Pick an item and add it.";
  return { name: user, note, rows, history };
}

async function titleOf(item) {
  const found = await call("search", { text: item });
  return found.find((one) => one.kind === "item" && one.id === item)?.title ?? item;
}

async function itemPanel(item) {
  return { name: await titleOf(item), note: `Item ${item}`, rows: [] };
}

function listColumn(view, { side, model, rows, error }, models, current) {
  const options = models.map((one) => element("option", { value: one.model, selected: one.model === model }, one.model));
  const select = element("select", { ariaLabel: `The ${side} model` }, ...options);
  select.onchange = () => (location.hash = address({ [side]: select.value, by: side, why: null }));
  const note = error?.message ?? freshness(models.find((one) => one.model === model));
  const listed = rows.map((one) => {
    const href = view.user ? address({ why: one.item, by: side }) : subjectAddress("item", one.item);
    return row(href, nameOf(one), one.source === "model" ? number(one.score) : one.source, one.item === current);
  });
  return element("section", { id: side }, select, element("p", { className: "note" }, note), fillList(element("ol", { className: "rows" }), listed));
}

async function whyPanel(pair, model, overview, history) {
  const [terms, title] = await Promise.all([model && history.length ? call("explain", { ...pair, model }) : [], titleOf(pair.item)]);
  const paths = terms.filter((term) => term.route.length).length;
  const some = paths > MOST_PATHS ? `, the strongest ${MOST_PATHS} drawn` : "";
  const changed = () => {
    // The panel stays on this item, so that a second click corrects the first.
    if (currentView().user === pair.user) window.history.replaceState(null, "", address({ why: currentView().why ?? pair.item }));
    return render();
  };
  return {
    heading: ["Why ", element("a", { href: subjectAddress("item", pair.item) }, title)],
    verdict: [paths ? `${model}: score ${number(total(terms))} from ${counted(paths, "path")}${some}` : "No path leads to it yet"],
    controls: rateControls(pair, overview, history.find((rated) => rated.item === pair.item), changed),
    terms,
    sum: true,
  };
}

function neighbourPanel(item, name, rows) {
  const terms = rows
    .filter((one) => one.source === "model")
    .map((one) => ({
      start: { kind: "item", id: item, title: name },
      contribution: one.score,
      explanation: nameOf(one),
      route: [{ type: "SIMILAR_ITEM", label: number(one.score), forwards: true, kind: "item", id: one.item, title: one.title }],
    }));
  return { heading: ["What goes with it"], verdict: [terms.length ? "" : "No edge leads from it to an item that could be listed."], terms };
}

async function emptyPanel(view, column) {
  const heading = ["Nothing to list"];
  if (!column) return { heading, verdict: [`No model can answer this yet. Run graphrec build${view.user ? "" : " item-ridge"}.`] };
  if (column.error) return { heading, verdict: [column.error.message] };
  return { heading, verdict: view.where ? await filterAdvice(view.where) : ["No other item is left."] };
}

startSearch();
onSubmit($("#login"), (form) => {
  rememberToken(form.token.value);
  return render();
});
$("#retry").onclick = reporting(render);
addEventListener(
  "hashchange",
  reporting(async () => {
    await render();
    // On a narrow screen the panels are stacked, and the one that changed may be out of sight.
    $(currentView().why ? "#why" : "#subject").scrollIntoView({ block: "nearest" });
  }),
);
reporting(render)();
