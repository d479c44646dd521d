// Draws the terms of an explanation: the user on the left, the item on the right, paths between.
// A plain script, as notebooks inline it too.

const MOST_PATHS = 7;
const COLOURS = { user: "#3b6fd4", item: "#e08a1e", cluster: "#8a63c9", against: "#cf4444" };

function pathElements(terms) {
  const nodes = new Map();
  const edges = new Map();
  const add = (kind, id, name, column) => {
    const key = `${kind}:${id}`;
    if (!nodes.has(key)) nodes.set(key, { id: key, name, column, colour: COLOURS[kind] });
    return key;
  };
  const longest = Math.max(1, ...terms.map((term) => term.route.length));
  const strongest = Math.max(...terms.map((term) => Math.abs(term.contribution))) || 1;
  for (const term of terms) {
    const start = term.start ?? { kind: "user", id: term.user };
    let near = add(start.kind, start.id, start.title ?? start.id, 0);
    term.route.forEach((hop, step) => {
      const last = step === term.route.length - 1;
      const far = add(hop.kind, hop.id, hop.title ?? hop.id, last ? longest : step + 1);
      const [source, target] = hop.forwards ? [near, far] : [far, near];
      const id = JSON.stringify([source, target, hop.type]);
      if (hop.type && !edges.has(id)) {
        const width = 1 + (3 * Math.abs(term.contribution)) / strongest;
        const colour = term.contribution < 0 ? COLOURS.against : "#8792a5";
        edges.set(id, { id, source, target, label: hop.label, width, colour });
      }
      near = far;
    });
  }
  return { nodes: [...nodes.values()], edges: [...edges.values()], longest };
}

function drawPaths(container, terms) {
  const drawn = terms
    .filter((term) => term.route.length)
    .sort((a, b) => Math.abs(b.contribution) - Math.abs(a.contribution))
    .slice(0, MOST_PATHS);
  const { nodes, edges, longest } = pathElements(drawn);
  const gap = Math.max(170, (container.clientWidth - 170) / longest);
  const placed = nodes.map((data) => {
    const column = nodes.filter((other) => other.column === data.column);
    const y = 60 * (column.indexOf(data) - (column.length - 1) / 2);
    const end = data.column === 0 || data.column === longest;
    return { data: { ...data, size: end ? 32 : 18 }, position: { x: gap * data.column, y } };
  });
  const backed = { "text-background-color": "#fff", "text-background-opacity": 0.9, "text-background-padding": 2 };
  return cytoscape({
    container,
    elements: { nodes: placed, edges: edges.map((data) => ({ data })) },
    layout: { name: "preset", padding: 14 },
    maxZoom: 1.2,
    userZoomingEnabled: false,
    style: [
      {
        selector: "node",
        style: {
          label: "data(name)",
          width: "data(size)",
          height: "data(size)",
          "background-color": "data(colour)",
          "font-size": 13,
          "text-valign": "bottom",
          "text-margin-y": 4,
          "text-wrap": "ellipsis",
          "text-max-width": 170,
          ...backed,
        },
      },
      {
        selector: "edge",
        style: {
          label: "data(label)",
          width: "data(width)",
          "line-color": "data(colour)",
          "target-arrow-color": "data(colour)",
          "target-arrow-shape": "triangle",
          "curve-style": "bezier",
          color: "#44506a",
          "font-size": 12,
          "text-rotation": "autorotate",
          ...backed,
        },
      },
    ],
  });
}
