// A grid of crops. A click opens a crop's photo; its tick box chooses it for a verdict.
class Gallery {
  constructor() {
    this.root = make("div", { class: "gallery" });
  }

  update(data) {
    const signature = JSON.stringify(data);
    if (signature === this.signature) return;
    this.signature = signature;
    this.chosen = new Set(data.chosen);
    this.root.classList.toggle("wide", data.cards.some((card) => card.examples.length));
    this.root.replaceChildren(...data.cards.map((card) => this.card(card, data)));
  }

  card(card, data) {
    const style = data.styles[card.kind];
    const opener = make("button", { class: "crop", title: `Open ${card.file}` }, ...this.picture(card, style));
    opener.onclick = () => this.emit("open", card.link);
    const examples = card.examples.map((example) =>
      make("div", { class: "example" }, make("div", { class: "crop" }, ...this.picture(example)), make("small", {}, example.title)));
    const lines = card.lines.map(textLine);
    lines[0].prepend(swatch(style));
    for (const line of lines) line.title = line.textContent;
    const node = make("div", { class: `card ${card.kind}` }, make("div", { class: "pictures" }, opener, ...examples), ...lines);
    if (card.verdict) node.append(make("span", { class: "verdict" }, card.verdict));
    if (data.choosing) {
      const tick = make("input", { type: "checkbox", "aria-label": "Choose" });
      tick.checked = this.chosen.has(card.id);
      tick.onchange = () => {
        this.chosen[tick.checked ? "add" : "delete"](card.id);
        this.emit("choose", [...this.chosen]);
      };
      node.append(tick);
    }
    return node;
  }

  picture({ url, window, xywh, absent }, style) {
    if (!url) return [make("span", { class: "muted" }, absent ?? "No photo")];
    const overlay = style && make("svg", { viewBox: window.join(" ") }, outline(xywh, style));
    return [make("img", { src: url, alt: "" }), overlay];
  }
}

export default keep(Gallery);
