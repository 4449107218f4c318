"use strict";

// Each correction is an item of its own in the browser's storage, so that two tabs never write over each other's work.
// They belong to the file's place, so they outlast a new `asag report`.
function storedCorrections(onFailure) {
  const prefix = `asag:${location.pathname}:`;
  const corrections = new Map();
  corrections.load = () => {
    try {
      const names = Object.keys(localStorage).filter((name) => name.startsWith(prefix));
      for (const name of names) corrections.set(name.slice(prefix.length), JSON.parse(localStorage.getItem(name)));
    } catch {}
  };
  corrections.store = (key, correction) => {
    corrections.set(key, correction);
    try {
      localStorage.setItem(prefix + key, JSON.stringify(correction));
    } catch {
      onFailure();
    }
  };
  corrections.given = () => [...corrections].filter(([, correction]) => correction);
  corrections.load();
  return corrections;
}

function downloadCorrections(given) {
  const quoted = (cell) => `"${cell.replaceAll('"', '""')}"`;
  const rows = given.map(([key, it]) => `${key},${quoted(it.label)},${it.points},${it.withdrawn ? "withdraw" : ""}\r\n`);
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob(["\ufeffkey,label,score,correction\r\n", ...rows], { type: "text/csv" }));
  link.download = "corrections.csv";
  link.click();
}

function reviewAnswers(answers, neighbour) {
  const [bar, controls, download, points] = ["review-bar", "controls", "download", "points"].map((id) =>
    document.getElementById(id),
  );
  const corrections = storedCorrections(() => (document.getElementById("not-stored").hidden = false));
  const history = [];
  let current = null;
  let unsaved = false;

  function described({ label, points }, answer) {
    const maximum = Number(answer.dataset.maximum);
    const isWhole = points === "" || [0, maximum].includes(Number(points));
    return label && isWhole ? label : `${Number(points)} of ${maximum}`;
  }

  function showCorrections() {
    for (const tag of document.querySelectorAll(".yours")) tag.remove();
    for (const answer of answers) {
      const correction = corrections.get(answer.dataset.key);
      if (!correction) continue;
      const tag = document.createElement("span");
      tag.className = "tag yours";
      tag.textContent = `you: ${correction.withdrawn ? "withdrawn" : described(correction, answer)}`;
      answer.querySelector(".tags").prepend(tag);
    }
    const count = corrections.given().length;
    download.textContent = `Download ${count} correction${count === 1 ? "" : "s"}`;
    download.disabled = !count;
  }

  function select(answer) {
    if (!answer || answer === current) return;
    const typed = current && typedPoints();
    if (typed === undefined) return;
    if (typed !== null) record({ label: "", points: String(typed) });
    current?.classList.remove("current");
    current = answer;
    answer.classList.add("current");
    answer.append(controls);
    controls.hidden = false;
    document.getElementById("maximum").textContent = `of ${Number(answer.dataset.maximum)}`;
    document.getElementById("accepted").textContent = described(answer.dataset, answer);
  }

  function move(step) {
    select(neighbour(current, step));
    current?.focus({ preventScroll: true });
    current?.scrollIntoView({ block: "nearest" });
  }

  function put(correction) {
    points.reset();
    corrections.store(current.dataset.key, correction);
    unsaved = corrections.given().length > 0;
    showCorrections();
  }

  function record(correction) {
    const before = corrections.get(current.dataset.key);
    history.push({ answer: current, before });
    put({ ...correction, downloaded: before?.downloaded });
  }

  function grade(correction) {
    record(correction);
    move(1);
  }

  // With no action left to take back, as after a reload, it removes the correction of the answer in hand.
  function undo() {
    points.reset();
    const { answer, before } = history.pop() ?? { answer: current };
    const now = corrections.get(answer.dataset.key);
    const mayBeStored = now?.downloaded || (!now && answer.dataset.stored === "true");
    select(answer);
    answer.scrollIntoView({ block: "nearest" });
    if (before) put({ ...before, downloaded: now?.downloaded });
    else put(mayBeStored ? { label: "", points: "", withdrawn: true, downloaded: true } : null);
  }

  const typedPoints = bindControls(controls, {
    maximum: () => Number(current.dataset.maximum),
    isInView() {
      const box = current?.getBoundingClientRect();
      return box && box.bottom > Math.max(bar.getBoundingClientRect().bottom, 0) && box.top < innerHeight;
    },
    actions: {
      points: (typed) => grade({ label: "", points: String(typed) }),
      accept() {
        const typed = typedPoints();
        if (typed === null) grade({ label: current.dataset.label, points: current.dataset.points });
        else if (typed !== undefined) grade({ label: "", points: String(typed) });
      },
      label: (button) => grade({ label: button.value, points: "" }),
      undo,
    },
  });
  points.elements.points.addEventListener("blur", (event) => {
    const typed = readPoints(event.target.value, Number(current.dataset.maximum));
    // Some browsers give a button no focus, so the pointer's place tells whether a control is about to act.
    const toControl = controls.contains(event.relatedTarget) || controls.matches(":active");
    if (typed !== null && !toControl && document.hasFocus()) record({ label: "", points: String(typed) });
  });
  document.getElementById("answers").addEventListener("click", (event) => select(event.target.closest(".answer")));
  document.getElementById("filters").addEventListener("change", () => current.hidden && select(neighbour(null, 0)));
  download.addEventListener("click", () => {
    const given = corrections.given();
    downloadCorrections(given);
    for (const [key, correction] of given) corrections.store(key, { ...correction, downloaded: true });
    unsaved = false;
  });
  addEventListener("keydown", (event) => {
    const step = isShortcut(event) && { j: 1, k: -1 }[event.key.toLowerCase()];
    if (step) move(step);
  });
  addEventListener("storage", () => {
    corrections.load();
    showCorrections();
  });
  addEventListener("beforeunload", (event) => {
    if (unsaved) event.preventDefault();
  });

  // What the run now holds is no longer waiting, and must not overrule a later correction when it is next downloaded.
  for (const { dataset } of answers) {
    const it = corrections.get(dataset.key);
    const same = it && (it.points === "" ? it.label === dataset.label : Number(it.points) === Number(dataset.points));
    if (it?.downloaded && (dataset.stored === "true" ? same : it.withdrawn)) corrections.store(dataset.key, null);
  }
  showCorrections();
  select(answers[0]);
  bar.hidden = false;
}
