// Draws the terms of an explanation: the user on the left, the item on the right, paths between.
// A plain script, as notebooks inline it too.

const MOST_PATHS = 7;
const ROW_HEIGHT = 58;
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

const shortened = (text, most) => (text.length > most ? `${text.slice(0, most - 1).trimEnd()}…` : text);

function drawPaths(container, terms) {
  const drawn = terms
    .filter((term) => term.route.length)
    .sort((a, b) => Math.abs(b.contribution) - Math.abs(a.contribution))
    .slice(0, MOST_PATHS);
  const { nodes, edges, longest } = pathElements(drawn);
  // Names are inside the nodes and edges run between the columns, so neither covers the other.
  const nameWidth = Math.max(80, Math.min(160, container.clientWidth / (longest + 1) - 90));
  const gap = Math.max(nameWidth + 66, (container.clientWidth - nameWidth - 40) / longest);
  const columnOf = (data) => nodes.filter((other) => other.column === data.column);
  const placed = nodes.map((data) => {
    const column = columnOf(data);
    const y = ROW_HEIGHT * (column.indexOf(data) - (column.length - 1) / 2);
    const label = shortened(data.name, Math.floor(nameWidth / 3.3));
    const width = Math.min(nameWidth, 8 * label.length) + 12;
    return { data: { ...data, label, width }, position: { x: gap * data.column, y } };
  });
  container.style.height = `${ROW_HEIGHT * Math.max(2, ...nodes.map((data) => columnOf(data).length))}px`;
  const sideFacing = (node, other) => (node.data("column") < other.data("column") ? "50% 0%" : "-50% 0%");
  return cytoscape({
    container,
    elements: { nodes: placed, edges: edges.map((data) => ({ data })) },
    layout: { name: "preset", padding: 4 },
    maxZoom: 1.2,
    // The drawing stays put, so that a swipe or the wheel scrolls the page.
    userZoomingEnabled: false,
    userPanningEnabled: false,
    boxSelectionEnabled: false,
    autoungrabify: true,
    style: [
      {
        selector: "node",
        style: {
          label: "data(label)",
          shape: "round-rectangle",
          width: "data(width)",
          height: (node) => (node.data("width") > nameWidth ? 44 : 28),
          "background-color": "data(colour)",
          "background-blacken": -0.85,
          "border-color": "data(colour)",
          "border-width": 1.5,
          "font-size": 12,
          "text-valign": "center",
          "text-wrap": "wrap",
          "text-max-width": nameWidth,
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
          "curve-style": "straight",
          "source-endpoint": (edge) => sideFacing(edge.source(), edge.target()),
          "target-endpoint": (edge) => sideFacing(edge.target(), edge.source()),
          color: "#44506a",
          "font-size": 12,
          "text-rotation": "autorotate",
          "text-background-color": "#fff",
          "text-background-opacity": 0.9,
          "text-background-padding": 2,
        },
      },
    ],
  });
}
