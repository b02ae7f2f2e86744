// A few photos or spectrograms of data that is not stored yet, with their labels and a model's best predictions.
const MOST_NAMES = 8, MOST_ALIKE = 2;

class Preview {
  constructor() {
    this.root = make("div");
  }

  update(data) {
    const signature = JSON.stringify(data);
    if (signature === this.signature) return;
    this.signature = signature;
    this.styles = { false: data.styles.labelled, true: { ...data.styles.drawn, dash: "7 4", label: "The model's best predictions" } };
    const drawn = [false, true].filter((kind) => data.cards.some((card) => card.marks.some((mark) => mark.by_model === kind)));
    const legend = drawn.map((kind) => make("span", {}, swatch(this.styles[kind]), this.styles[kind].label));
    this.root.replaceChildren(
      make("div", { class: "cards" }, ...data.cards.map((card) => this.card(card, data))),
      make("div", { class: "legend" }, ...(data.of_model ? legend : [])));
  }

  card(card, data) {
    const [, , width, height] = card.window;
    const boxes = card.marks.map((mark) => outline(mark.xywh, this.styles[mark.by_model]));
    const picture = make("div", { class: "picture", style: `aspect-ratio: ${width} / ${height}; --shape: ${width / height}` },
      card.url ? make("img", { src: card.url, alt: card.caption }) : make("span", { class: "muted" }, "No photo"),
      make("svg", { viewBox: card.window.join(" ") }, ...boxes), ...this.names(card));
    const line = (title, names, none) => make("div", {}, make("span", { class: "muted" }, title),
      names.slice(0, 4).join(", ") + (names.length > 4 ? ", …" : "") || none);
    return make("figure", {}, make("div", { class: "frame" }, picture), make("figcaption", {},
      data.labelled && line("Labelled: ", card.labelled, "empty"),
      data.of_model && line("The model: ", card.said, "nothing"),
      make("div", { class: "muted file", title: card.caption }, card.caption)));
  }

  // A label's name stands at the top of its box and the model's at the foot. Names that would collide are left out.
  names({ marks, window: [left, top, width, height] }) {
    const placed = [];
    for (const { xywh: [x, y, , h], name, by_model } of marks) {
      const length = 0.024 * name.length, from = Math.max((x - left) / width, 0), atRight = from + length > 1;
      const across = atRight ? Math.max(1 - length, 0) : from, tall = h / height > 0.25;
      const edge = (y + (by_model ? h : 0) - top) / height - (by_model === tall ? 0.07 : 0);
      const down = Math.min(Math.max(edge, 0), 0.93), end = across + length;
      const collides = placed.some((own) => Math.abs(own.down - down) < 0.075 && own.across < end && across < own.end);
      const ofKind = placed.filter((own) => own.by_model === by_model), taxon = name.replace(/ [\d.]+$/, "");
      if (!collides && ofKind.length < MOST_NAMES && ofKind.filter((own) => own.taxon === taxon).length < MOST_ALIKE) {
        placed.push({ across, down, end, name, taxon, by_model, atRight });
      }
    }
    return placed.map(({ across, down, name, by_model, atRight }) => make("small",
      { style: `${atRight && across ? "right: 0" : `left: ${100 * across}%`}; top: ${100 * down}%; background: ${this.styles[by_model].colour}` }, name));
  }
}

export default keep(Preview);
