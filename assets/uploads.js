// Dash drops a file past an upload's limit without a word; this says why.
(() => {
  function explain(event) {
    const zone = event.target.closest?.(".upload");
    if (!zone) return;
    if (zone.nextElementSibling?.matches(".alert")) zone.nextElementSibling.remove();
    const limit = Number(zone.querySelector("[data-limit-bytes]").dataset.limitBytes);
    const files = Array.from(event.dataTransfer?.files ?? event.target.files);
    const large = files.find((file) => file.size > limit);
    if (!large) return;
    const [size, most] = [large.size, limit].map((bytes) => bytes.toLocaleString("en"));
    const textContent = `${large.name} has ${size} bytes; the limit is ${most}.`;
    const properties = { className: "alert alert-error", role: "alert", textContent };
    zone.after(Object.assign(document.createElement("div"), properties));
  }

  document.addEventListener("change", explain, true);
  document.addEventListener("drop", explain, true);
})();
