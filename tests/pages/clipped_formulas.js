// Formulas that stick out of their paragraph or box, with no way to scroll to the rest.
[...document.querySelectorAll("article .math")]
  .filter((formula) => {
    const own = formula.getBoundingClientRect();
    const box = formula.parentNode.closest("p, li, dd, dt, td, th, div, section");
    const scrolls = getComputedStyle(formula).overflowX == "auto";
    const cut = formula.scrollWidth > own.width + 2 && !scrolls;
    return cut || own.right > box.getBoundingClientRect().right + 2;
  })
  .map((formula) => formula.textContent);
