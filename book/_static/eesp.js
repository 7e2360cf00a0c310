// A figure to play with: sliders choose among frames that the build has drawn.
function explore(script) {
  const { figure, controls, frames, start } = JSON.parse(script.textContent);
  const holder = document.getElementById(figure);
  const image = holder.querySelector("img");
  const panel = Object.assign(document.createElement("div"), { className: "explorer" });
  const status = Object.assign(document.createElement("p"), { ariaLive: "polite" });
  const sliders = controls.map(([name, values], k) => {
    const label = document.createElement("label");
    const input = Object.assign(document.createElement("input"), { type: "range" });
    input.autocomplete = "off"; // or Back would restore the thumb, and not the figure
    Object.assign(input, { min: 0, max: values.length - 1, value: start[k], oninput: show });
    const output = document.createElement("output");
    label.append(Object.assign(document.createElement("span"), { textContent: name }), input, output);
    panel.append(label);
    return { input, output, values };
  });

  function show() {
    let index = 0;
    for (const { input, output, values } of sliders) {
      output.value = input.ariaValueText = values[input.value];
      index = index * values.length + Number(input.value);
    }
    image.src = `data:image/png;base64,${frames[index][0]}`;
    status.textContent = frames[index][1];
  }

  const frame = Object.assign(document.createElement("div"), { className: "explorer-frame" });
  image.closest("a").replaceWith(frame);
  frame.append(image);
  panel.append(status);
  frame.after(panel);
  show();
}

// A table or figure that is cut at the screen's edge must not look complete.
function hintAtScrolling(frame) {
  const hint = Object.assign(document.createElement("p"), { className: "scroll-hint" });
  hint.textContent = "Scroll sideways to see the rest →";
  frame.before(hint);
  const update = () => (hint.hidden = frame.scrollWidth <= frame.clientWidth + 1);
  new ResizeObserver(update).observe(frame);
}

// Says which paper a hit belongs to, since both have a Table 3, and keeps TeX out of its excerpt.
function tidyHits() {
  const papers = { "orujov/": "Orujov", "scaffolds/": "Raykov and Little" };
  for (const link of document.querySelectorAll("ul.search li > a:not([data-paper])")) {
    const folder = link.getAttribute("href").replace(/[^/]*$/, "");
    link.dataset.paper = papers[folder] ?? "";
    if (link.dataset.paper) link.prepend(`${link.dataset.paper}: `);
  }
  for (const excerpt of document.querySelectorAll("ul.search p.context")) {
    if (excerpt.textContent.includes("\\")) excerpt.textContent = withoutTex(excerpt.textContent);
  }
}

// An excerpt may begin or end inside a formula. One of a single letter is kept.
function withoutTex(text) {
  return text
    .replace(/\\\((\w)\\\)/g, "$1")
    .replace(/\\[([][^]*?(\\[)\]]|$)/g, "…")
    .replace(/^[^]*\\[)\]]/, "…")
    .replace(/^[^]*\\[^]*$/, "…");
}

// Search knows no phrases, and would take quotation marks for part of the name of a result.
const address = new URL(location);
if (address.searchParams.has("q")) {
  address.searchParams.set("q", address.searchParams.get("q").replace(/["“”]/g, ""));
  history.replaceState(null, "", address);
}

document.addEventListener("DOMContentLoaded", () => {
  document.querySelectorAll("script.frames").forEach(explore);
  document.querySelectorAll(".pst-scrollable-table-container, .explorer-frame").forEach(hintAtScrolling);
  const hits = document.getElementById("search-results");
  if (hits) new MutationObserver(tidyHits).observe(hits, { childList: true, subtree: true });
  // On a phone the contents are a drawer, which would stay over the place that it leads to.
  document.addEventListener("click", ({ target }) => {
    if (target.closest("a[href^='#']")) target.closest("dialog")?.close();
  });
});
