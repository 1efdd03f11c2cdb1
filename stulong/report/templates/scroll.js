// Marks each table or figure that is wider than the screen, so that the page can say so.
const widths = new ResizeObserver((changes) => {
  for (const { target } of changes) target.classList.toggle("wide", target.scrollWidth > target.clientWidth);
});
for (const box of document.querySelectorAll(".scroll, figure")) widths.observe(box);
