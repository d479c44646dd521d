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
  drawn = terms.filter((term) => term.route.length);
  $("#paths").hidden = $("#legend").hidden = !drawn.length;
  $("#transforms").hidden = !drawn.some((term) => term.route.some((hop) => hop.type === "PREDICTS"));
  draw();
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
