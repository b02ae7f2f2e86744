// Tells screen.py what the screen is like. The cookie goes with the page's connection, which opens after this has run.
(() => {
  const traits = { narrow: "(max-width: 640px)", touched: "(hover: none) and (pointer: coarse)" };
  const own = Object.keys(traits).filter((trait) => matchMedia(traits[trait]).matches);
  document.cookie = `taxonlens-screen=${own.join("-")}; path=/; SameSite=Strict`;
})();
