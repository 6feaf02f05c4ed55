// Dash does not know that a job has changed the address, so a link back to the present page would
// drop the job from it and leave the result on show. Letting the browser follow it starts afresh.
document.addEventListener(
  "click",
  (event) => {
    const link = event.target.closest?.(".app-header nav a");
    if (link?.pathname === location.pathname && location.search) event.stopPropagation();
  },
  true,
);

// Following this link would show Dash that address too, and it would build the page again.
document.addEventListener("click", (event) => {
  if (!event.target.matches?.(".skip-link")) return;
  event.preventDefault();
  document.querySelector("main").focus();
});
