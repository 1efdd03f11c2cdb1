// Python sorts the rows and escapes their cells. A click sends a row's identity, so a later list cannot change its meaning.

// JupyterLab would take a plain key on a focused row or button as a command: x cuts the cell. Ctrl-S still saves.
function keepPlainKeys({ target, ctrlKey, metaKey }) {
  if (target.closest?.(".stulong-explorer")) target.toggleAttribute("data-lm-suppress-shortcuts", !(ctrlKey || metaKey));
}

function initialize() {
  addEventListener("keydown", keepPlainKeys, true);
  return () => removeEventListener("keydown", keepPlainKeys, true);
}

function render({ model, el }) {
  el.classList.add("stulong", "stulong-grid", "tex2jax_ignore", "mathjax_ignore");
  const rowsNow = () => [...el.querySelectorAll("tbody tr")];

  function button(parent, textContent, message) {
    const made = Object.assign(document.createElement("button"), { textContent, onclick: () => model.send(message) });
    made.dataset.key = JSON.stringify(message);
    return parent.appendChild(made);
  }

  function onKey(event) {
    const rows = rowsNow();
    const place = rows.indexOf(event.target);
    const next = { ArrowDown: place + 1, ArrowUp: place - 1, Home: 0, End: rows.length - 1 }[event.key];
    if (next !== undefined) rows[next]?.focus();
    else if (event.key === "Enter" || event.key === " ") event.target.click();
    else return;
    event.preventDefault();
  }

  function draw() {
    const { title = "", columns = [], rows = [], order = null, left = 0 } = model.get("content");
    const focused = el.contains(document.activeElement) && document.activeElement.dataset.key;
    const before = rowsNow().map((row) => row.dataset.key);
    const isLonger = before.length && before.every((key, place) => key === rows[place]?.[0]);
    const top = isLonger ? el.scrollTop : 0;
    const table = Object.assign(document.createElement("table"), { role: "grid", ariaLabel: `${title}s` });
    const head = table.createTHead().insertRow();
    head.appendChild(document.createElement("th")).textContent = title;
    for (const [column, heading, meaning] of columns) {
      const cell = head.appendChild(document.createElement("th"));
      button(cell, heading, { sort: column }).title = meaning;
      if (column === order?.[0]) cell.ariaSort = order[1] ? "ascending" : "descending";
    }
    const body = Object.assign(table.createTBody(), { onkeydown: onKey });
    for (const [key, ...cells] of rows) {
      const row = Object.assign(body.insertRow(), { onclick: () => model.send({ select: key }) });
      row.dataset.key = key;
      cells.forEach((innerHTML, place) => {
        Object.assign(row.insertCell(), { innerHTML }).dataset.heading = columns[place - 1]?.[1] ?? "";
      });
    }
    el.replaceChildren(table);
    if (left) button(el, `List more (${left.toLocaleString("en")} left)`, { more: true });
    el.toggleAttribute("data-empty", !rows.length);
    el.scrollTop = top;
    mark();
    const again = [...el.querySelectorAll("[data-key]")].find((element) => element.dataset.key === focused);
    if (focused) ((isLonger && rowsNow()[before.length]) || again)?.focus();
  }

  function mark() {
    const rows = rowsNow();
    const marked = rows.find((row) => row.dataset.key === model.get("marked"));
    for (const row of rows) {
      row.ariaSelected = String(row === marked);
      row.tabIndex = row === (marked ?? rows[0]) ? 0 : -1; // one stop for Tab; the arrows move within the list
    }
  }

  model.on("change:content", draw);
  model.on("change:marked", mark);
  draw();
}

export default { initialize, render };
