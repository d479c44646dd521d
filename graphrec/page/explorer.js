// The explorer: a user or an item, the lists of two models, and why an item is listed.

import { address, currentView, subjectAddress } from "./address.js";
import { call, rememberToken } from "./api.js";
import { $, counted, element, fillList, keepingFocus, nameOf, number, onSubmit, report, reporting, row, whileBusy } from "./dom.js";
import { rateControls } from "./rating.js";
import { addLink, filterAdvice, startSearch } from "./search.js";
import { basketPanel, titleOf, userPanel } from "./subject.js";
import { freshness, welcomeView } from "./welcome.js";
import { showWhy, total } from "./why.js";

const MOST_FAR = 5;

let rendering = 0;

// A view fetches all that it needs, and returns the function that shows it.
const render = () =>
  whileBusy(async () => {
    const turn = ++rendering;
    const view = currentView();
    $("#filter").where.value = view.where ?? "";
    const [overview, models, slots] = await Promise.all([call("overview"), call("models"), call("slots")]);
    overview.model = slots.find(({ slot }) => slot === view.slot)?.model ?? overview.model;
    const show = await (view.user || view.item ? subjectView : welcomeView)(view, overview, models);
    if (turn !== rendering) return; // A later click has overtaken this one.
    keepingFocus(() => {
      $("main").hidden = !(view.user || view.item);
      $("#welcome").hidden = !$("main").hidden;
      $("#properties").replaceChildren(...overview.properties.map((name) => element("option", { value: `${name}=` })));
      showSlots(slots, view.slot);
      report(null);
      show();
    });
  });

function showSlots(slots, current) {
  const named = slots.map(({ slot }) => slot).filter((slot) => slot !== "default");
  const option = (value) => element("option", { value, selected: value === current }, `Slot: ${value || "default"}`);
  $("#slot").replaceChildren(...["", ...named].map(option));
  $("#slot").hidden = !named.length;
}

async function subjectView(view, overview, allModels) {
  const models = allModels.filter((model) => view.user || overview.item_models.includes(model.model));
  const columns = await listsOf(view, [overview.model, ...models.map((model) => model.model)], models);
  const chosen = columns.find((column) => column.side === view.by) ?? columns[0];
  const item = view.user && (view.why ?? chosen?.rows[0]?.item);
  const subject = await (view.user ? userPanel(view.user, overview, item) : basketPanel(view.item));
  let why;
  if (item) why = await whyPanel({ user: view.user, item }, chosen?.model, overview, subject);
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
      const asked = { model, slot: view.slot, where: view.where, user: view.user, item: view.item };
      const hasPaths = view.user && models.find((one) => one.model === model).edge_type === "PREDICTS";
      try {
        const [rows, far] = await Promise.all([call(view.user ? "recommend" : "basket", asked), hasPaths ? call("far", { ...asked, n: MOST_FAR }) : []]);
        return { side, model, rows, far };
      } catch (error) {
        return { side, model, rows: [], far: [], error };
      }
    }),
  );
}

function listColumn(view, { side, model, rows, far, error }, models, current) {
  const options = models.map((one) => element("option", { value: one.model, selected: one.model === model }, one.model));
  const select = element("select", { ariaLabel: `The ${side} model` }, ...options);
  select.onchange = () => (location.hash = address({ [side]: select.value, by: side, why: null }));
  const note = error?.message ?? freshness(models.find((one) => one.model === model));
  const link = (one) => {
    const href = view.user ? address({ why: one.item, by: side }) : subjectAddress("item", one.item);
    return row(href, nameOf(one), one.source === "model" ? number(one.score) : one.source, one.item === current);
  };
  const beyond = far.length ? [element("li", { className: "heading" }, "Only a longer path reaches"), ...far.map(link)] : [];
  const listed = [...rows.map(link), ...beyond];
  return element("section", { id: side }, select, element("p", { className: "note" }, note), fillList(element("ol", { className: "rows" }), listed));
}

async function whyPanel(pair, model, overview, { history, isKnown }) {
  const [terms, title] = await Promise.all([model && isKnown ? call("explain", { ...pair, model }) : [], titleOf(pair.item)]);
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

function neighbourPanel(basket, name, rows) {
  const terms = rows
    .filter((one) => one.source === "model")
    .map((one) => ({
      start: basket.length > 1 ? { kind: "cluster", id: "basket", title: name } : { kind: "item", id: basket[0], title: name },
      contribution: one.score,
      explanation: element("span", {}, nameOf(one), " ", Object.assign(addLink(basket, one.item), { tabIndex: 0 })),
      route: [{ type: "SIMILAR_ITEM", label: number(one.score), forwards: true, kind: "item", id: one.item, title: one.title }],
    }));
  return { heading: ["What goes with it"], verdict: [terms.length ? "" : "No edge leads from it to an item that could be listed."], terms };
}

async function emptyPanel(view, column) {
  const heading = ["Nothing to list"];
  if (!column) return { heading, verdict: [`No model can answer this yet. Run graphrec build${view.user ? "" : " item-ridge"}.`] };
  const advice = view.where && (await filterAdvice(view.where));
  const none = view.where ? `No item that could be listed passes the filter ${view.where}.` : "No other item is left.";
  return { heading, verdict: advice || [column.error?.message ?? none] };
}

startSearch();
onSubmit($("#login"), (form) => {
  rememberToken(form.token.value);
  return render();
});
$("#slot").onchange = ({ target }) => (location.hash = address({ slot: target.value, left: null, by: null, why: null }));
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
