"use strict";

// The page keeps nothing but the marker's name. It moves on only when the server has stored a mark.

const byId = (id) => document.getElementById(id);
let marker = "";
let card = null;
let labels = [];
let isFinished = false;
let isWaiting = false;

// Children are nodes or plain text, so a student's words never become markup.
function element(name, properties, ...children) {
  const made = Object.assign(document.createElement(name), properties);
  made.append(...children.filter(Boolean));
  return made;
}

function counted(count, noun) {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

// Gives null, with the reason on the page, if the server refused or did not answer.
async function ask(action, fields, failure = "") {
  let reason = "The server does not answer. Start `asag mark` again, and open the address that it prints.";
  try {
    const response = await fetch(action, { method: "POST", body: JSON.stringify({ marker, ...fields }) });
    if (response.ok) {
      byId("failure").hidden = true;
      return await response.json();
    }
    reason = await response.text();
  } catch {}
  Object.assign(byId("failure"), { textContent: `${failure} ${reason}`, hidden: false });
  return null;
}

async function act(action, fields, failure) {
  if (isWaiting) return;
  isWaiting = true;
  const screen = await ask(action, fields, failure);
  isWaiting = false;
  if (!screen) return;
  if (screen.exam) showExam(screen.exam);
  byId("saved").textContent = screen.saved ? savedText(screen.saved) : action === "undo" ? "Undone." : "";
  byId("leave").hidden = !(action === "open" && fields.key) && !screen.card?.marks.length;
  showProgress(screen);
  showView("marking");
  showCard(screen.card);
}

function savedText({ grade, guess, answers }) {
  const whose = answers > 1 ? ` for ${answers} answers` : "";
  return `Saved${whose}: ${grade}.${guess ? ` The guess was ${guess === grade ? "the same" : guess}.` : ""}`;
}

function mark(given) {
  if (!card) return;
  const also = [...byId("near-twins").querySelectorAll(":checked")].map((box) => box.value);
  act("mark", { key: card.key, also, mark: given, comment: byId("comment").value }, "This mark may not be saved.");
}

function showView(name) {
  for (const view of ["marking", "look-up"]) {
    byId(view).hidden = view !== name;
    byId(`show-${view}`).setAttribute("aria-pressed", view === name);
  }
}

function showExam(exam) {
  labels = exam.labels;
  document.title = byId("title").textContent = exam.title;
  const list = byId("search").elements.question;
  if (list.length > 1) return;
  list.append(...exam.questions.map(([id, text]) => element("option", { value: id }, `${id} ${text ?? ""}`.slice(0, 80))));
}

function showProgress({ progress, notes, counts, can_undo }) {
  isFinished = progress.finished;
  Object.assign(byId("bar"), { max: progress.read + progress.marks_left || 1, value: progress.read });
  byId("notes").replaceChildren(...notes.map((note) => element("p", {}, note)));
  byId("undo").disabled = !can_undo;
  const texts = { disputed: "on which markers differ", "second-look": "for a second look" };
  for (const [id, text] of Object.entries(texts)) {
    Object.assign(byId(id), { hidden: !counts[id], textContent: `${counted(counts[id], "answer")} ${text}` });
  }
}

function control(made, action, key) {
  Object.assign(made.dataset, action && { action }, key && { key });
  return made;
}

function gradeButtons() {
  const isTwoWay = labels.join() === "correct,incorrect";
  const ofLabels = labels.map((label, place) => {
    const key = isTwoWay ? label[0] : place < 9 && String(place + 1);
    const button = element("button", { type: "button", value: label, className: "main" }, key && element("kbd", {}, key), ` ${label}`);
    return control(button, "give", key);
  });
  const ofPoints = card.points.map((points) => control(element("button", { type: "button", value: points }, `${points}`), "offered"));
  return isTwoWay ? [ofLabels[0], ...ofPoints.reverse(), ofLabels[1]] : [...ofLabels, ...ofPoints];
}

function nearTwin({ key, pieces }, place) {
  const shortcut = "qwerty"[place];
  const box = control(element("input", { type: "checkbox", value: key, checked: true }), null, shortcut);
  const words = pieces.flatMap(({ text, differs }) => [differs ? element("mark", {}, text) : text, " "]);
  return element("label", {}, box, element("kbd", {}, shortcut), element("span", { className: "text" }, ...words));
}

function showCard(next) {
  card = next;
  byId("card").hidden = !card;
  byId("done").hidden = Boolean(card);
  if (!card) return;
  byId("question").textContent = card.question ?? `Question ${card.question_id}`;
  const [first, ...others] = card.references.map((text) => element("p", {}, `Model answer: ${text}`));
  const more = others.length && element("details", {}, element("summary", {}, counted(others.length, "other model answer")), ...others);
  byId("references").replaceChildren(...[first, more].filter(Boolean));
  byId("answer").textContent = card.answer;
  byId("twins").textContent = card.twins ? `Your mark also holds for ${counted(card.twins, "other answer")} in the same words.` : "";
  byId("earlier-marks").replaceChildren(...card.marks.map(markLine));
  byId("near-twins").hidden = !card.near_twins.length;
  byId("near-twins").lastChild.replaceChildren(...card.near_twins.map(nearTwin));
  byId("comment").value = card.marks[0]?.comment ?? "";
  byId("comments").replaceChildren(...card.comments.map((text) => control(element("button", { type: "button" }, text), "comment")));
  byId("grades").replaceChildren(...gradeButtons());
  byId("controls").querySelector("form").reset();
  byId("maximum").textContent = `of ${card.maximum}`;
  byId("answer").focus({ preventScroll: true });
  scrollTo(0, 0);
  byId("answer").scrollIntoView({ block: "nearest" });
}

function start(name) {
  marker = name.trim();
  byId("change-name").textContent = marker;
  byId("welcome").hidden = Boolean(marker);
  byId("views").hidden = document.querySelector("main").hidden = !marker;
  if (marker) act("open", {});
  else byId("welcome").elements.marker.focus();
}

bindControls(byId("controls"), {
  maximum: () => card.maximum,
  isInView() {
    const box = byId(card ? "answer" : "done").getBoundingClientRect();
    return box.height > 0 && box.bottom > 0 && box.top < innerHeight;
  },
  actions: {
    give: (button) => mark(button.value),
    points: mark,
    offered: (button) => mark(Number(button.value)),
    comment: (button) => (byId("comment").value = button.textContent),
    undo: () => act("undo", {}, "Nothing was undone."),
    leave: () => act("open", {}),
  },
});
byId("comment").addEventListener("keydown", (event) => event.key === "Enter" && byId("answer").focus());
byId("welcome").addEventListener("submit", (event) => {
  event.preventDefault();
  const name = event.target.elements.marker.value;
  start(name);
  sessionStorage.setItem("marker", name);
});
byId("change-name").addEventListener("click", () => start(""));
byId("show-marking").addEventListener("click", () => showView("marking"));
bindLookUp();
start(sessionStorage.getItem("marker") ?? "");
