// The copy command also works on a server that is reached by plain HTTP, where navigator.clipboard does not exist.
function render({ model, el }) {
  const button = el.appendChild(Object.assign(document.createElement("button"), { className: "jupyter-button" }));
  el.classList.add("stulong-copier");
  el.ariaLive = "polite";

  function fill(event) {
    event.clipboardData.setData("text/plain", model.get("text"));
    event.preventDefault();
    event.stopImmediatePropagation();
  }

  function draw() {
    button.textContent = "Copy the table";
    el.toggleAttribute("data-empty", !model.get("text"));
  }

  button.onclick = () => {
    addEventListener("copy", fill, true);
    button.textContent = document.execCommand("copy") ? "Copied" : "The browser refused to copy";
    removeEventListener("copy", fill, true);
  };
  button.onblur = draw;
  model.on("change:text", draw);
  draw();
}

export default { render };
