const tip = document.getElementById("tip");
function showTip(event) {
  const text = event.target.closest?.("[data-tip]")?.dataset.tip;
  tip.hidden = !text;
  if (!text) return;
  tip.textContent = text;
  tip.style.left = Math.max(4, Math.min(event.clientX + 12, innerWidth - tip.offsetWidth - 8)) + "px";
  tip.style.top = Math.max(4, event.clientY - tip.offsetHeight - 10) + "px";
}
for (const name of ["pointermove", "pointerdown"]) addEventListener(name, showTip);
addEventListener("scroll", () => { tip.hidden = true; });

for (const button of document.querySelectorAll("th button")) {
  button.addEventListener("click", () => {
    const header = button.parentElement, body = header.closest("table").tBodies[0];
    const sign = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    for (const other of header.parentElement.cells) other.removeAttribute("aria-sort");
    header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const order = (one, other) => {
      const [a, b] = [one, other].map(row => row.cells[header.cellIndex]);
      if (a.dataset.value && b.dataset.value) return sign * (a.dataset.value - b.dataset.value);
      if (a.dataset.value || b.dataset.value) return a.dataset.value ? -1 : 1;
      return sign * a.textContent.localeCompare(b.textContent, undefined, {numeric: true});
    };
    body.append(...[...body.rows].sort(order));
  });
}
