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

  image.closest("a").replaceWith(image);
  panel.append(status);
  image.after(panel);
  show();
}

document.addEventListener("DOMContentLoaded", () => {
  document.querySelectorAll("script.frames").forEach(explore);
  // On a phone the contents are a drawer, which would stay over the place that it leads to.
  document.addEventListener("click", ({ target }) => {
    if (target.closest("a[href^='#']")) target.closest("dialog")?.close();
  });
});
