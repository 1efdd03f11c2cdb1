// A table whose headings sort and whose rows select. Python does the sorting; cells are only ever set as text.
function render({ model, el }) {
  el.classList.add("stulong-grid", "tex2jax_ignore", "mathjax_ignore");

  function onActivate(element, message) {
    element.tabIndex = 0;
    element.onclick = () => model.send(message);
    element.onkeydown = (event) => event.key === "Enter" && model.send(message);
  }

  function draw() {
    const { headings = [], numeric = [], rows = [], sorted = null, descending = false } = model.get("content");
    const table = document.createElement("table");
    const head = table.createTHead().insertRow();
    headings.forEach((heading, column) => {
      const cell = head.appendChild(document.createElement("th"));
      cell.textContent = heading;
      cell.className = numeric[column] ? "n" : "";
      if (column === sorted) cell.setAttribute("aria-sort", descending ? "descending" : "ascending");
      onActivate(cell, { sort: column });
    });
    const body = table.createTBody();
    rows.forEach((cells, place) => {
      const row = body.insertRow();
      cells.forEach((text, column) => Object.assign(row.insertCell(), { textContent: text, className: numeric[column] ? "n" : "" }));
      onActivate(row, { select: place });
    });
    el.replaceChildren(table);
    el.scrollTop = 0;
    mark();
  }

  function mark() {
    el.querySelectorAll("tbody tr").forEach((row, place) => row.setAttribute("aria-selected", place === model.get("marked")));
  }

  model.on("change:content", draw);
  model.on("change:marked", mark);
  draw();
}

export default { render };
