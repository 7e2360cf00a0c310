// The least contrast between any visible text and the backgrounds beneath it.
() => {
  const pen = document.createElement('canvas').getContext('2d', {willReadFrequently: true});
  const light = colours => {
    for (const colour of ['#fff', ...colours]) { pen.fillStyle = colour; pen.fillRect(0, 0, 1, 1); }
    const [r, g, b] = [...pen.getImageData(0, 0, 1, 1).data].map(c => ((c / 255 + .055) / 1.055) ** 2.4);
    return .2126 * r + .7152 * g + .0722 * b + .05;
  };
  let least = [21, ''];
  for (const node of document.querySelectorAll('article :is(p, li, td, th, a, code, pre, h1, h2, span, summary)')) {
    if (!node.checkVisibility() || ![...node.childNodes].some(c => c.nodeType == 3 && c.data.trim())) continue;
    if (node.matches('.headerlink')) continue;
    const layers = [];
    for (let up = node; up; up = up.parentElement) layers.unshift(getComputedStyle(up).backgroundColor);
    const ratio = light([...layers, getComputedStyle(node).color]) / light(layers);
    if (Math.max(ratio, 1 / ratio) < least[0]) least = [Math.max(ratio, 1 / ratio), node.outerHTML.slice(0, 99)];
  }
  return least;
}
