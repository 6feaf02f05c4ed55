// Dash tells only the console when a callback fails. This tells the user.
(() => {
  const [REFUSED, UNAVAILABLE] = [422, 503];
  const NO_ANSWER =
    "The server is not answering, so what you do here has no effect until it is back.";
  const SENTENCES = {
    401: "You are logged out. Reload to log in again.",
    413: "That is more than the server accepts at once.",
    502: NO_ANSWER, // from a proxy
    [UNAVAILABLE]: NO_ANSWER,
    504: NO_ANSWER,
  };
  const FAULT = "The server could not do that, so this page may be out of date. Its log says why.";

  const create = (tag, properties) => Object.assign(document.createElement(tag), properties);
  const button = (textContent, onclick) =>
    create("button", { textContent, onclick, className: "quiet-button" });
  const sentence = create("div");
  const banner = create("div", { className: "alert alert-error connection", role: "alert" });
  banner.append(
    sentence,
    button("Reload", () => location.reload()),
    button("Dismiss", () => banner.remove()),
  );

  // Leaving a page ends its requests, which is no fault.
  let leftAt = -Infinity;
  addEventListener("beforeunload", () => (leftAt = performance.now()));

  async function report(response) {
    const { ok, status } = response;
    if (ok && sentence.textContent === NO_ANSWER) banner.remove();
    if (ok || performance.now() - leftAt < 1000) return;
    const given = status === REFUSED && (await response.clone().text());
    const text = given || (SENTENCES[status] ?? FAULT);
    if (banner.isConnected && sentence.textContent === text) return;
    sentence.textContent = text;
    document.body.append(banner);
  }

  // Given no response, Dash never undoes a callback's `running`, and polling would not resume.
  const send = fetch;
  window.fetch = async (address, options) => {
    if (!String(address).includes("_dash-update-component")) return send(address, options);
    const response = await send(address, options).catch(
      () => new Response(NO_ANSWER, { status: UNAVAILABLE }),
    );
    report(response);
    return response;
  };
})();
