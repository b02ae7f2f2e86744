// A grid of crops, or of strips of whole photos. A click opens a crop's photo; its tick box chooses it for a verdict.
class Gallery {
  constructor() {
    this.root = make("div", { class: "gallery" });
  }

  update(data) {
    const signature = JSON.stringify(data);
    if (signature === this.signature) return;
    this.signature = signature;
    this.styles = data.styles;
    if (data.round !== this.round) this.chosen = new Set(data.chosen);
    this.round = data.round;
    this.bare = data.cards.every((card) => (card.frames ?? [card]).every((frame) => frame.absent === "No photo"));
    this.root.classList.toggle("bare", this.bare);
    this.root.classList.toggle("wide", !this.bare && data.cards.some((card) => card.examples?.length));
    this.root.classList.toggle("whole", data.cards.some((card) => card.frames));
    this.root.style.setProperty("--frames", data.across ?? Math.max(1, ...data.cards.map((card) => card.frames?.length ?? 1)));
    this.root.classList.toggle("strips", data.cards.some((card) => card.frames?.length > 1));
    this.root.replaceChildren(...data.cards.map((card) => this.card(card, data)));
    const ids = data.cards.map((card) => card.id).join();
    if (ids !== this.ids) requestAnimationFrame(() => this.comeIntoView(data.reveal));
    this.ids = ids;
  }

  // The pager lies below, so a new page would otherwise be met at its end.
  comeIntoView(reveal) {
    if (this.root.getBoundingClientRect().top < 0) this.root.scrollIntoView({ block: "start" });
    else if (reveal) this.root.scrollIntoView({ block: "nearest", behavior: "smooth" });
  }

  card(card, data) {
    const style = data.styles[card.kind];
    const openers = (card.frames ?? [card]).map((frame) => {
      const opener = make("button", { class: "crop", title: `Open ${frame.file}` }, ...this.picture(frame, style));
      opener.onclick = () => this.emit("open", frame.link);
      if (card.frames?.length > 1) opener.append(make("small", {}, frame.score.toFixed(2)));
      if (frame.current) opener.setAttribute("aria-current", "true");
      return opener;
    });
    const examples = (this.bare ? [] : card.examples ?? []).map((example) =>
      make("div", { class: "example" }, make("div", { class: "crop" }, ...this.picture(example)), make("small", {}, example.title)));
    const lines = card.lines.map(textLine);
    lines[0]?.prepend(swatch(style));
    if (card.more) lines[0]?.append(make("span", { class: "muted" }, ` · ${formatted(card.more)} more not shown`));
    const node = make("div", { class: `card ${card.kind}` }, make("div", { class: "pictures" }, ...openers, ...examples), ...lines);
    if (card.verdict) node.append(make("span", { class: "verdict", title: card.note ?? "" }, card.verdict));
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

  picture({ url, window, xywh, labels = [], owner, boxes, absent, file }, style) {
    if (!url) return [make("span", { class: "muted" }, this.bare ? file.split("/").pop() : absent)];
    const under = labels.map((label) => outline(label, this.styles.labelled, { class: "under" }));
    if (owner) under.push(outline(owner, this.styles.labelled, { class: "owner" }));
    const own = boxes?.map((box) => outline(box.xywh, this.styles[box.kind])) ?? (style && [outline(xywh, style)]);
    const overlay = own && make("svg", { viewBox: window.join(" ") }, ...under, ...own);
    return [make("img", { src: url, alt: "" }), overlay];
  }
}

export default keep(Gallery);
