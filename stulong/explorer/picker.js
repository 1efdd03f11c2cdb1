// A combobox, with a button for each chosen name that removes it. Users' text is only ever set as text.
const MOST_SHOWN = 60;
const folded = (text) =>
  text.toLowerCase().normalize("NFKD").replace(/[\u0300-\u036f]/g, "").replace(/[‐-—−]/g, "-").replace(/\s*=\s*/g, "=");

function add(parent, tag, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

function render({ model, el }) {
  const id = `stulong-${Math.random().toString(36).slice(2)}`;
  el.classList.add("stulong-picker", "tex2jax_ignore", "mathjax_ignore");
  add(el, "label", { htmlFor: id, textContent: model.get("description"), title: model.get("about") });
  const box = add(el, "div", { className: "box" });
  const chips = add(box, "span");
  const input = add(box, "input", { id, role: "combobox", autocomplete: "off", ariaAutoComplete: "list" });
  const list = add(el, "ul", { id: `${id}-list`, role: "listbox", ariaLabel: model.get("description"), tabIndex: -1 });
  input.setAttribute("aria-controls", list.id);
  let shown = [];
  let active = 0;

  const chosen = () => [model.get("value") ?? []].flat();

  function save(names) {
    model.set("value", model.get("several") ? names : (names.at(-1) ?? null));
    model.save_changes();
  }

  function close() {
    list.hidden = true;
    input.ariaExpanded = "false";
    input.value = "";
    input.removeAttribute("aria-activedescendant");
  }

  function choose(name) {
    close();
    const names = [...chosen(), name];
    save(names.includes(model.get("word")) ? [name] : names);
  }

  function activate(place) {
    active = (place + shown.length) % shown.length;
    shown.forEach((_, k) => (list.children[k].ariaSelected = String(k === active)));
    input.setAttribute("aria-activedescendant", `${id}-${active}`);
    list.children[active]?.scrollIntoView({ block: "nearest" });
  }

  function open() {
    const typed = folded(input.value).trim();
    const holds = (choice) => typed.split(/\s+/).every((word) => folded(choice.join(" ")).includes(word));
    const isTyped = (choice) => choice.map(folded).includes(typed);
    const found = model.get("choices").filter((choice) => !chosen().includes(choice[0]) && holds(choice));
    shown = [...found.filter(isTyped), ...found.filter((choice) => !isTyped(choice))].slice(0, MOST_SHOWN);
    list.replaceChildren();
    shown.forEach(([name, text], place) =>
      add(list, "li", { id: `${id}-${place}`, role: "option", textContent: text, title: name, onclick: () => choose(name) }),
    );
    const rest = found.length - shown.length;
    const note = rest ? `${rest.toLocaleString("en")} more. Type to narrow them.` : "Nothing matches.";
    if (rest || !found.length) add(list, "li", { role: "option", ariaDisabled: "true", textContent: note });
    list.hidden = false;
    input.ariaExpanded = "true";
    if (shown.length) activate(0);
  }

  function draw() {
    chips.replaceChildren();
    for (const name of chosen()) {
      const [, text] = model.get("choices").find((choice) => choice[0] === name) ?? [name, name];
      const chip = add(chips, "button", { textContent: `${text}\u00a0×`, title: name, ariaLabel: `Remove ${text}` });
      chip.onclick = () => {
        input.focus();
        save(chosen().filter((other) => other !== name));
      };
    }
    input.placeholder = chosen().length ? "" : model.get("placeholder");
  }

  input.oninput = input.onclick = open;
  input.onblur = close;
  list.onmousedown = (event) => event.preventDefault(); // the input keeps the focus
  input.onkeydown = (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step && list.hidden) open();
    else if (step && shown.length) activate(active + step);
    else if (event.key === "Enter" && !list.hidden && shown.length) choose(shown[active][0]);
    else if (event.key === "Escape") close();
    else if (event.key === "Backspace" && !input.value && !event.repeat) save(chosen().slice(0, -1));
    else return;
    event.preventDefault();
  };
  model.on("change:value change:choices", draw);
  close();
  draw();
}

export default { render };
