// Shared by every component. Text from users' files is only ever set as textContent.
const SVG_TAGS = new Set(["svg", "g", "rect", "path", "line", "circle", "text"]);

function make(tag, attributes = {}, ...children) {
  const node = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  set(node, attributes);
  node.append(...children.filter((child) => child !== null && child !== undefined && child !== false));
  return node;
}

function set(node, attributes) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
}

// A box with a pale line beneath its own, so that it shows on any photo.
function outline([x, y, width, height], style, attributes = {}) {
  const place = { x, y, width, height };
  const group = make("g", attributes, make("rect", { ...place, class: "halo" }), make("rect", { ...place, class: "line" }));
  paint(group, style);
  return group;
}

function paint(group, style) {
  set(group.lastChild, { stroke: style.colour, "stroke-dasharray": style.dash });
}

function swatch(style) {
  const line = { x1: 0, x2: 22, y1: 4, y2: 4, stroke: style.colour, "stroke-width": 2.5, "stroke-dasharray": style.dash };
  return make("svg", { width: 22, height: 8, class: "swatch" }, make("line", line));
}

function formatted(value, digits) {
  if (value === null || value === undefined) return "–";
  return digits ? value.toFixed(digits) : value.toFixed(0).replace(/\B(?=(\d{3})+$)/g, ",");
}

// A line of text is a list of strings and of { italic: string }.
function textLine(parts) {
  return make("div", {}, ...parts.map((part) => (typeof part === "string" ? part : make("i", {}, part.italic))));
}

// Streamlit calls a component again on each rerun. Its instance is kept, so that zoom, focus and a drag survive.
function keep(Kind) {
  return (component) => {
    const parent = component.parentElement;
    if (!parent.instance?.root.isConnected) {
      parent.instance = new Kind();
      parent.append(parent.instance.root);
    }
    parent.instance.emit = component.setTriggerValue;
    parent.instance.update(component.data);
  };
}
