// Each heading of a long table gets a button that sorts by its column.
function sortBy(table, heading) {
  const rows = [...table.tBodies].flatMap((body) => [...body.rows]);
  for (const cell of table.querySelectorAll("td[data-repeats]")) {
    const above = rows[rows.indexOf(cell.parentNode) - 1];
    cell.replaceWith(above.cells[cell.cellIndex].cloneNode(true));
  }
  const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const number = (cell) => Number(cell.dataset.key.replace("inf", "Infinity"));
  const compare = (x, y) =>
    "key" in x.dataset
      ? isNaN(number(x)) - isNaN(number(y)) || sign * (number(x) - number(y)) || 0
      : sign * x.textContent.localeCompare(y.textContent, undefined, { numeric: true });
  const [first, ...others] = table.tBodies;
  first.append(...rows.sort((x, y) => compare(x.cells[heading.cellIndex], y.cells[heading.cellIndex])));
  for (const body of others) body.remove();
}

for (const table of document.querySelectorAll("table:has([data-key])")) {
  for (const heading of table.tHead.rows[0].cells) {
    const button = document.createElement("button");
    button.setAttribute("aria-label", `Sort by ${heading.textContent}`);
    button.addEventListener("click", () => sortBy(table, heading));
    heading.append(button);
  }
}
