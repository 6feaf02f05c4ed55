// The Graph of components/graph.py. A figure takes Plotly up to 0.2 s, so those in view are drawn
// first, the others once the page is quiet, and one that is replaced or repeated never.
(() => {
  const QUIET_MS = 400;
  const NEAR_PIXELS = 150;
  const CONFIG = {
    displaylogo: false,
    showSendToCloud: false,
    showTips: false,
    modeBarButtons: [["zoom2d", "pan2d", "resetScale2d"]],
  };
  const { createElement, useEffect, useRef } = React;

  const waiting = new Map(); // the figure that each plot has yet to show, or null for a new size
  let timer;
  let quietFrom = 0;

  const plotly = document.getElementById("plotly");
  plotly.addEventListener("load", soon);

  function loadPlotly() {
    plotly.src ||= plotly.dataset.src;
  }

  function draw(plot) {
    const figure = waiting.get(plot);
    const size = { width: plot.clientWidth, height: plot.clientHeight };
    waiting.delete(plot);
    if (!figure) return Plotly.relayout(plot, size);
    const isNew = !plot.layout;
    const { data, layout } = figure;
    const displayModeBar = layout.xaxis?.fixedrange && layout.yaxis?.fixedrange ? false : "hover";
    Plotly.react(plot, data, { ...layout, ...size }, { ...CONFIG, displayModeBar });
    if (!isNew) return;
    // The time makes a second click on the same point count as a change.
    plot.on("plotly_click", ({ points: [{ x, y }] }) =>
      plot.report({ clickData: { x, y, time: Date.now() } }),
    );
    plot.on("plotly_relayout", (change) => change.width || plot.report({ relayoutData: change }));
  }

  const drawable = () => (window.Plotly ? [...waiting.keys()].filter((p) => p.clientWidth) : []);

  function pixelsFromView(plot) {
    const { top, bottom } = plot.getBoundingClientRect();
    return Math.max(top - innerHeight, -bottom, 0);
  }

  // One figure a task, so that the browser can paint and answer the user in between.
  function drawNext() {
    const [next] = drawable().sort((a, b) => pixelsFromView(a) - pixelsFromView(b));
    if (!next) return;
    const isLive = document.querySelector(".job-bar[data-state=live]");
    const untilQuiet = isLive ? QUIET_MS : quietFrom - performance.now();
    const delay = pixelsFromView(next) < NEAR_PIXELS ? 0 : untilQuiet;
    timer = setTimeout(drawNext, delay);
    if (delay <= 0) draw(next);
  }

  function soon() {
    quietFrom = performance.now() + QUIET_MS;
    clearTimeout(timer);
    timer = setTimeout(drawNext);
  }

  const drawAll = () => drawable().forEach(draw);

  const sizes = new ResizeObserver((entries) => {
    for (const { target: plot } of entries) {
      const { width, height } = plot.layout ?? {};
      const isResized = width !== plot.clientWidth || height !== plot.clientHeight;
      if (plot.layout && isResized && !waiting.has(plot)) waiting.set(plot, null);
    }
    soon();
  });
  addEventListener("scroll", soon, { capture: true, passive: true });

  // Paper has another width, to which a viewBox lets the style sheet scale a figure.
  const layers = () => document.querySelectorAll(".graph .main-svg");
  addEventListener("beforeprint", () => {
    drawAll();
    for (const svg of layers()) {
      svg.setAttribute("viewBox", `0 0 ${svg.width.baseVal.value} ${svg.height.baseVal.value}`);
    }
  });
  addEventListener("afterprint", () => layers().forEach((svg) => svg.removeAttribute("viewBox")));

  function Plot({ figure, setProps }) {
    const element = useRef();
    const asked = useRef();
    useEffect(() => {
      const plot = element.current;
      sizes.observe(plot);
      return () => {
        sizes.unobserve(plot);
        waiting.delete(plot);
        window.Plotly?.purge(plot);
      };
    }, []);
    useEffect(() => {
      element.current.report = setProps;
    });
    useEffect(() => {
      const text = JSON.stringify(figure);
      if (text === asked.current) return;
      asked.current = text;
      waiting.set(element.current, JSON.parse(text)); // Plotly writes into what it is given
      soon();
    }, [figure]);
    return createElement("div", { ref: element, className: "graph-plot" });
  }

  function Graph({ id, style, figure, setProps }) {
    useEffect(loadPlotly, []);
    const note = figure.layout.meta?.note;
    const content =
      note === undefined
        ? createElement(Plot, { figure, setProps })
        : createElement("p", { className: "graph-note" }, note);
    return createElement("div", { id, style, className: "graph" }, content);
  }

  window.ionsight = { Graph, drawAll };
})();
