// A run's conclusions, each with links to its evidence. While the slow ones are awaited, their room is kept.
class Conclusions {
  constructor() {
    this.root = make("div", { class: "conclusions" });
  }

  update(data) {
    const signature = JSON.stringify(data);
    if (signature === this.signature) return;
    this.signature = signature;
    if (!data.awaited) this.root.style.height = "";
    else if (this.complete) this.root.style.height = `${this.root.offsetHeight}px`;
    this.complete = !data.awaited;
    const blanks = Array.from({ length: data.awaited }, () => make("div", { class: "row awaited" }, make("span"), make("p")));
    this.root.setAttribute("aria-busy", String(data.awaited > 0));
    this.root.replaceChildren(make("p", { class: "basis" }, data.basis), ...data.rows.map((row) => this.row(row)), ...blanks);
    this.root.getRootNode().host.dataset.drawn = ""; // the page has kept room for it until now
  }

  row({ topic, headline, detail, links, next }) {
    const spans = (parts) => parts.map(([text, italic]) => (italic ? make("i", {}, text) : text));
    const ways = links.flatMap((link) => [" ", this.link(link)]);
    const text = make("p", {}, headline.length > 0 && make("strong", {}, ...spans(headline)), make("span", {}, ...spans(detail), ...ways));
    return make("div", { class: next ? "row next" : "row" }, make("span", { class: "topic" }, topic), text);
  }

  // It is a real link, so that it can be copied or opened in another tab. A plain click stays in this session.
  link({ label, href, number }) {
    const node = make("a", { href }, `${label}\u00a0→`);
    node.onclick = (event) => {
      if (event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault();
      this.emit("follow", number);
    };
    return node;
  }
}

export default keep(Conclusions);
