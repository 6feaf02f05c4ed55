// One floating tip for every element with a data-tip. It sits outside the panels that scroll.
(() => {
  const tip = Object.assign(document.createElement("div"), { className: "tip", role: "tooltip" });
  const MARGIN = 8;

  function show(event) {
    const mark = event.target.closest?.("[data-tip]");
    if (!mark) return tip.remove();
    tip.textContent = mark.dataset.tip;
    tip.style.left = "0";
    document.body.append(tip);
    const box = mark.getBoundingClientRect();
    const rightmost = document.documentElement.clientWidth - tip.offsetWidth - MARGIN;
    const fitsBelow = box.bottom + tip.offsetHeight + 2 * MARGIN < innerHeight;
    tip.style.left = `${Math.max(MARGIN, Math.min(box.left - 2 * MARGIN, rightmost))}px`;
    tip.style.top = `${fitsBelow ? box.bottom + MARGIN : box.top - tip.offsetHeight - MARGIN}px`;
  }

  document.addEventListener("pointerover", show);
  document.addEventListener("focusin", show);
  document.addEventListener("wheel", () => tip.remove(), { passive: true });
  document.addEventListener("keydown", (event) => event.key === "Escape" && tip.remove());
})();
