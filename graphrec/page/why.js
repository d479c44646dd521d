// The panel that explains a score: a drawing of the strongest paths, and every term.

import { subjectAddress } from "./address.js";
import { $, counted, element, number } from "./dom.js";

const FIRST_TERMS = 50;

export const total = (terms) => terms.reduce((sum, term) => sum + term.contribution, 0);

let drawn = [];

export function showWhy({ heading, verdict, controls = [], terms = [], sum = false }) {
  $("#why h2").replaceChildren(...heading);
  $("#verdict").replaceChildren(...verdict);
  $("#rate").replaceChildren(...controls);
  const strongestFirst = terms.toSorted((a, b) => Math.abs(b.contribution) - Math.abs(a.contribution));
  showTerms(strongestFirst, FIRST_TERMS);
  $("#why tfoot").replaceChildren(...(sum && terms.length ? [termRow(total(terms), "The score")] : []));
  $("#kinds").replaceChildren(...(sum ? evidenceBars(terms) : []));
  drawn = terms.filter((term) => term.route.length);
  $("#paths").hidden = $("#legend").hidden = !drawn.length;
  $("#transforms").hidden = !drawn.some((term) => term.route.some((hop) => hop.type === "PREDICTS"));
  draw();
}

function kindOf({ route }) {
  if (!route.length) return "Other";
  if (route.length === 1) return "Their own history with it";
  if (route[0].kind === "cluster") return route[0].id === "everyone" ? "What everyone chooses" : "Their group of users";
  return route[0].kind === "user" ? "Other users" : "Items in their history";
}

// The score by kind of evidence, if it has several.
function evidenceBars(terms) {
  const kinds = [...new Set(terms.map(kindOf))].map((kind) => [kind, total(terms.filter((term) => kindOf(term) === kind))]);
  const max = Math.max(...kinds.map(([, part]) => Math.abs(part)));
  const bar = ([kind, part]) => element("li", {}, element("meter", { max, value: Math.abs(part), className: part < 0 ? "against" : "" }), ` ${number(part)} ${kind}`);
  return kinds.length > 1 ? kinds.sort((a, b) => b[1] - a[1]).map(bar) : [];
}

const termRow = (value, ...words) => element("tr", {}, element("td", {}, number(value)), element("td", {}, ...words));

function showTerms(terms, count) {
  const rows = terms.slice(0, count).map((term) => termRow(term.contribution, term.explanation));
  const rest = terms.slice(count);
  if (rest.length) {
    const all = element("button", { onclick: () => showTerms(terms, terms.length) }, "Show all");
    rows.push(termRow(total(rest), `${counted(rest.length, "smaller term")} together `, all));
  }
  $("#why tbody").replaceChildren(...rows);
}

function draw() {
  const container = $("#paths");
  container.drawing?.destroy();
  container.drawing = drawPaths(container, drawn);
  container.drawing.on("tap", "node", ({ target }) => {
    const [, kind, id] = target.id().match(/^(\w+):(.*)$/s);
    if (kind !== "cluster") location.hash = subjectAddress(kind, id);
  });
}

new ResizeObserver(draw).observe($("#paths"));
