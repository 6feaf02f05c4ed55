// Posts the files given to an upload control as they are, then tells its callback where they wait.
(() => {
  const NARRATED_BYTES = 2e6; // a smaller upload is over before its progress could be read
  const sending = new Map(); // by control, so that a later choice wins

  /** Leaving the control's page, or closing its dialog, cancels its upload. */
  function update(id, part, properties) {
    if (document.getElementById(`${id}-reply`)) {
      dash_clientside.set_props(`${id}-${part}`, properties);
    } else {
      sending.get(id)?.abort();
    }
  }

  function reply(id, children, properties) {
    const props = { children, ...properties };
    const line = { namespace: "dash_html_components", type: "Div", props };
    update(id, "reply", { children: line });
  }

  const refuse = (id, sentence) =>
    reply(id, sentence, { className: "alert alert-error", role: "alert" });

  function send({ upload: id, route, limitBytes }, files) {
    sending.get(id)?.abort();
    const body = new Blob(files);
    const subject = files.length > 1 ? `The set of ${files.length} files` : files[0].name;
    if (body.size > limitBytes) {
      const [size, most] = [body.size, +limitBytes].map((bytes) => bytes.toLocaleString("en"));
      return refuse(id, `${subject} has ${size} bytes; the limit is ${most}.`);
    }
    const request = new XMLHttpRequest(); // fetch reports no progress
    sending.set(id, request);
    if (body.size > NARRATED_BYTES) {
      request.upload.onprogress = ({ loaded, total }) => {
        const text = loaded < total ? `Sending: ${Math.floor((100 * loaded) / total)}%` : "Reading…";
        reply(id, text, { className: "small-print", role: "status" });
      };
    }
    request.onerror = () =>
      refuse(id, `${subject} could not be sent: it is no readable file, or the server is away.`);
    request.onload = () => {
      if (request.status !== 201) {
        const isSentence = request.getResponseHeader("Content-Type")?.startsWith("text/plain");
        const cause = isSentence ? request.responseText : `The answer was ${request.status}.`;
        return refuse(id, `${subject} was not accepted. ${cause}`);
      }
      const [names, sizes] = [files.map((file) => file.name), files.map((file) => file.size)];
      const key = request.responseText.trim();
      update(id, "sent", { data: { key, names, sizes } });
    };
    request.open("POST", route);
    request.send(body);
  }

  /** A file, or all that a folder holds apart from hidden files. */
  async function filesIn(entry) {
    if (entry.isFile) return [await new Promise((...settle) => entry.file(...settle))];
    const [reader, entries] = [entry.createReader(), []];
    const next = () => new Promise((...settle) => reader.readEntries(...settle));
    for (let some = await next(); some.length; some = await next()) entries.push(...some);
    const shown = entries.filter(({ name }) => !name.startsWith("."));
    return (await Promise.all(shown.map(filesIn))).flat();
  }

  async function chosenFiles({ dataTransfer, target }) {
    const items = Array.from(dataTransfer?.items ?? []);
    const entries = items.map((item) => item.webkitGetAsEntry()).filter(Boolean);
    if (!entries.some((entry) => entry.isDirectory)) {
      return Array.from(dataTransfer?.files ?? target.files);
    }
    const files = (await Promise.all(entries.map(filesIn))).flat();
    if (!files.length) throw new Error("It holds no files.");
    return files;
  }

  async function take(event) {
    const zone = event.target.closest?.(".upload");
    if (!zone) return;
    const control = zone.querySelector("[data-upload]").dataset;
    const files = await chosenFiles(event).catch((error) => {
      refuse(control.upload, `The folder could not be read. ${error.message}`);
      return [];
    });
    if (files.length > 1 && !zone.querySelector("input").multiple) {
      refuse(control.upload, "Give one file at a time here.");
    } else if (files.length) {
      send(control, files);
    }
  }

  document.addEventListener("change", take, true);
  document.addEventListener("drop", take, true);
})();
