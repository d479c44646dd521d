// The first page: the state of the data and the models, and some places to start.

import { call } from "./api.js";
import { $, counted, element, fillList, report } from "./dom.js";
import { foundRow } from "./search.js";

export const freshness = ({ changes }) => (changes ? `${counted(changes, "change")} since the edges were built` : "Edges up to date");

export async function welcomeView(_view, overview, models) {
  const [found, info] = await Promise.all([call("search", { n: 6 }), call("info")]);
  const data = info.filter((line) => line.kind === "data").map((line) => `${line.count.toLocaleString()} ${line.name}`);
  const modelRow = (one) => {
    const name = one.model + (one.model === overview.model ? " (default)" : "");
    const cells = [name, counted(one.edges, "edge"), `Built ${one.built_at.slice(0, 10)}`, freshness(one)];
    return element("tr", {}, ...cells.map((cell) => element("td", {}, cell)));
  };
  return () => {
    fillList($("#starts"), found.map(foundRow));
    $("#data").textContent = `The graph holds ${data.join(", ")}.`;
    $("#models").replaceChildren(...models.map(modelRow));
    if (!models.length) report(new Error("There is no model yet. Run graphrec build."));
  };
}
