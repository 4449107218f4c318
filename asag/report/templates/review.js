"use strict";

// Corrections by an answer's key. They outlive a reload, where the browser lets a file store anything.
function storedCorrections(name) {
  const corrections = new Map();
  try {
    for (const [key, correction] of JSON.parse(localStorage.getItem(name)) ?? []) corrections.set(key, correction);
  } catch {}
  corrections.save = () => {
    try {
      localStorage.setItem(name, JSON.stringify([...corrections]));
    } catch {}
  };
  return corrections;
}

function downloadCorrections(corrections) {
  const quoted = (cell) => `"${cell.replaceAll('"', '""')}"`;
  const rows = [...corrections].map(([key, { label, points }]) => `${key},${quoted(label)},${points}\r\n`);
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob(["\ufeffkey,label,score\r\n", ...rows], { type: "text/csv" }));
  link.download = "corrections.csv";
  link.click();
}

function reviewAnswers(answers, neighbour) {
  const [bar, controls, download, points] = ["review-bar", "controls", "download", "points"].map((id) =>
    document.getElementById(id),
  );
  const corrections = storedCorrections(`asag-${bar.dataset.name}`);
  let current = null;
  let unsaved = false;
  let lastCorrected = null;

  function showCorrection(answer) {
    answer.querySelector(".yours")?.remove();
    const correction = corrections.get(answer.dataset.key);
    if (!correction) return;
    const tag = document.createElement("span");
    tag.className = "tag yours";
    tag.textContent = `you: ${correction.label || `${correction.points} of ${Number(answer.dataset.maximum)}`}`;
    answer.querySelector(".tags").prepend(tag);
  }

  function showCount() {
    download.textContent = `Download ${corrections.size} correction${corrections.size === 1 ? "" : "s"}`;
    download.disabled = !corrections.size;
  }

  function select(answer) {
    if (!answer || answer === current) return;
    current?.classList.remove("current");
    current = answer;
    answer.classList.add("current");
    answer.append(controls);
    controls.hidden = false;
    points.reset();
    points.elements.points.max = answer.dataset.maximum;
    document.getElementById("maximum").textContent = `of ${Number(answer.dataset.maximum)}`;
  }

  function move(step) {
    select(neighbour(current, step));
    current?.focus({ preventScroll: true });
    current?.scrollIntoView({ block: "nearest" });
  }

  function record(correction) {
    if (correction) corrections.set(current.dataset.key, correction);
    else corrections.delete(current.dataset.key);
    corrections.save();
    unsaved = corrections.size > 0;
    showCorrection(current);
    showCount();
    lastCorrected = correction && current;
    if (correction) move(1);
  }

  // Grading moves on, so the slip to undo is often in the answer before.
  function undo() {
    if (!corrections.has(current.dataset.key)) select(lastCorrected);
    current.scrollIntoView({ block: "nearest" });
    record(null);
  }

  const actions = {
    accept: () => record({ label: current.dataset.label, points: current.dataset.points }),
    label: (button) => record({ label: button.value, points: "" }),
    undo,
  };
  controls.addEventListener("click", (event) => {
    const button = event.target.closest("button");
    if (button) actions[button.dataset.action](button);
    event.stopPropagation();
  });
  points.addEventListener("submit", (event) => {
    event.preventDefault();
    record({ label: "", points: String(points.elements.points.valueAsNumber) });
  });
  document.getElementById("answers").addEventListener("click", (event) => select(event.target.closest(".answer")));
  download.addEventListener("click", () => {
    downloadCorrections(corrections);
    unsaved = false;
  });
  addEventListener("keydown", (event) => {
    if (event.key === "Escape") current?.focus();
    if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("[type=number]")) return;
    const step = { j: 1, k: -1 }[event.key];
    const control = [...controls.querySelectorAll("[data-key]")].find((it) => it.dataset.key === event.key);
    // A key must not grade an answer that the reader cannot see.
    const box = current?.getBoundingClientRect();
    const inView = box && box.bottom > 0 && box.top < innerHeight && !event.target.matches("select");
    if (step) move(step);
    else if (control && inView && !event.repeat) control.matches("input") ? control.focus() : control.click();
    else return;
    event.preventDefault();
  });
  addEventListener("beforeunload", (event) => {
    if (unsaved) event.preventDefault();
  });

  for (const answer of answers) if (corrections.has(answer.dataset.key)) showCorrection(answer);
  showCount();
  select(answers[0]);
  bar.hidden = false;
}
