"use strict";

// What each key and button does. Requests go out in order, and the page moves on only when a mark is stored.

// A key that comes sooner than this after a card was meant for the card before.
const READING_MS = 400;

// A reload keeps the window's name, and so its answer. A copy of the tab finds none, and takes its own.
const windowName = sessionStorage.getItem("window") ?? crypto.randomUUID();
sessionStorage.removeItem("window");
addEventListener("pagehide", () => sessionStorage.setItem("window", windowName));

const drafts = new Map();
let marker = "";
let card = null;
let justMarked = null;
let isPutAway = false;
// Rises with each thing that the person does, so that a reply to an earlier one leaves the card alone.
let turn = 0;
let queue = Promise.resolve();
let unanswered = null;
let hasMarkFailed = false;
// Where to go once the card is marked, if it was opened from a list.
let afterwards = null;

const notify = (text) => (byId("notice").textContent = text);
// Messages are written for the terminal, with commands between backticks.
const quoted = (text) => text.replace(/`([^`]*)`/g, "“$1”");
const isBusy = () => byId("marking").ariaBusy === "true";
const setBusy = (busy) => (byId("marking").ariaBusy = busy);

// Gives null, with the reason on the page, if the server refused or did not answer.
async function ask(action, fields, failure = "") {
  let reason = `${failure} The server does not answer. Try again. If it has stopped, start \`asag mark\` again, and open its new address.`;
  try {
    const response = await fetch(action, { method: "POST", body: JSON.stringify({ marker, window: windowName, ...fields }) });
    const reply = await (response.ok ? response.json() : response.text());
    byId("failure").hidden = true;
    if (response.ok) return reply;
    reason = reply;
  } catch {}
  Object.assign(byId("failure"), { textContent: quoted(reason), hidden: false });
  return null;
}

// A write that got no reply keeps its id when it is sent again, so the server stores it once.
async function write(action, fields, failure) {
  const content = JSON.stringify([action, fields]);
  if (unanswered?.content !== content) unanswered = { content, request: crypto.randomUUID() };
  const screen = await ask(action, { ...fields, request: unanswered.request }, failure);
  if (screen) unanswered = null;
  return screen;
}

// `send` waits for the requests before it, and `arrive` shows its reply.
function enqueue(send, arrive) {
  const own = ++turn;
  setBusy(true);
  notify("");
  queue = queue.then(async () => {
    const screen = await send();
    if (screen) showProgress(screen);
    if (own === turn) arrive(screen);
  });
}

function putAway() {
  if (isPutAway) return;
  if (card) drafts.set(card.key, readDraft());
  clearDraft();
  isPutAway = true;
}

function showCard(next, draft = drafts.get(next?.key)) {
  [card, isPutAway] = [next, false];
  drawCard(card, { ...draft, comment: draft?.comment || card?.comment });
  if (!byId("notice").textContent && byId("criteria").querySelector(":checked")) notify("Your earlier ticks are kept.");
  const own = turn;
  setTimeout(() => own === turn && setBusy(false), READING_MS);
}

// With no `mark`, it gives the criteria that are ticked.
function give(mark = "", { isPoints = false } = {}) {
  const { points, met, ...draft } = readDraft();
  if (isBusy()) return notify("Not marked: the next answer had not been on screen. Read it, and mark again.");
  if (!isAnswerInView()) {
    byId("answer").scrollIntoView({ block: "nearest" });
    return notify("Not marked: the answer was out of view. Read it, and mark again.");
  }
  if (points && points !== mark) return notify(`Not marked: you typed ${points} under Points. Give that, or clear it.`);
  const marked = (justMarked = Object.assign(card, { given: [mark, { isPoints }] }));
  byId("answer").focus({ preventScroll: true });
  enqueue(
    async () => {
      const fields = { key: marked.key, seen: marked.seen, alone: marked.alone, mark, is_points: isPoints, ...draft };
      Object.assign(fields, { met: mark ? {} : met, maximum: marked.maximum, second: Boolean(marked.second), stay: Boolean(afterwards) });
      const screen = await write("mark", fields, "This mark may not be saved.");
      hasMarkFailed = !screen;
      if (screen?.saved) Object.assign(marked.seen, screen.saved.seen);
      if (screen?.saved) drafts.delete(marked.key);
      byId("saved").textContent = screen?.saved?.text ?? "";
      byId("evidence").replaceChildren(...evidenceItems(screen?.saved?.evidence));
      return screen;
    },
    (screen) => {
      if (!screen?.saved) justMarked = marked.given = null;
      if (!screen) return setBusy(false);
      if (screen.conflict) notify(`Not saved: ${screen.conflict}`);
      marked.draft = readDraft();
      clearDraft();
      showCard(screen.card, screen.conflict && marked.draft);
      if (screen.saved) afterwards?.();
    },
  );
}

// Until the next answer has been on screen, typing belongs to the answer that was just marked.
function stayForTyping() {
  if (!isBusy() || !justMarked) return;
  turn++;
  setBusy(false);
  if (card !== justMarked) {
    putAway();
    showCard(justMarked, justMarked.draft);
  }
  notify("This is still the answer that you just marked. Enter saves what you type, and goes on.");
}

function leaveCard(send, arrive) {
  putAway();
  justMarked = afterwards = null;
  byId("evidence").replaceChildren();
  showView("marking");
  enqueue(send, (screen) => (screen ? arrive(screen) : showCard(card)));
}

function openCard(key, then = null, withTwins = false) {
  leaveCard(() => ask("open", { key, with_twins: withTwins }), (screen) => showCard(screen.card));
  afterwards = then;
}

function undo() {
  leaveCard(
    () => {
      if (!hasMarkFailed) return write("undo", {}, "This may not be undone.");
      hasMarkFailed = false;
      notify("Nothing was undone, since your last mark failed. Undo again to take back the last one that was saved.");
    },
    (screen) => {
      byId("saved").textContent = screen.undone.text;
      showCard(screen.card, screen.undone);
    },
  );
}

function showView(name) {
  for (const view of ["marking", "question-view", "look-up", "regrade"]) {
    byId(view).hidden = view !== name;
    byId(`show-${view}`)?.setAttribute("aria-pressed", view === name);
  }
}

function showProgress({ exam, progress, notes, counts, released, finished }) {
  if (exam && !byId("grades").children.length) {
    document.title = byId("title").textContent = exam.title;
    byId("grades").append(...exam.labels.map(labelButton));
    for (const menu of [byId("search").elements.question, byId("which")]) {
      menu.append(...exam.questions.map(([value, text]) => element("option", { value }, text.slice(0, 80))));
    }
  }
  byId("bar").value = progress.share;
  byId("progress").textContent = progress.text;
  byId("notes").replaceChildren(...notes.map((note) => element("p", {}, quoted(note))));
  byId("stop").textContent = counts.disputed ? "Only the answers on which markers differ are left" : "You can stop here";
  if (!finished) byId("stop").textContent = "The rest is in questions that others have taken";
  byId("settle").hidden = !counts.disputed;
  byId("to-export").hidden = !finished || Boolean(counts.disputed);
  byId("released").hidden = !released;
  for (const [id, text] of Object.entries({ disputed: "on which markers differ", "second-look": "for a second look" })) {
    Object.assign(byId(id), { hidden: !counts[id], textContent: `${counted(counts[id], "answer")} ${text}` });
  }
}

function start(name) {
  marker = name.trim();
  sessionStorage.setItem("marker", marker);
  byId("change-name").textContent = marker;
  byId("welcome").hidden = Boolean(marker);
  byId("views").hidden = document.querySelector("main").hidden = !marker;
  if (marker) openCard();
  else byId("welcome").elements.marker.focus();
}

function onSubmit(id, action) {
  byId(id).addEventListener("submit", (event) => {
    event.preventDefault();
    action?.(event.target.elements);
  });
}

addEventListener("keydown", (event) => {
  const isTyping = event.target.matches("input:not([type=checkbox]), select");
  if (event.key === "Escape") event.target.blur();
  if (event.repeat && event.key === "Enter") event.preventDefault();
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey || event.repeat || !marker) return;
  const isShown = (control) => control.checkVisibility({ visibilityProperty: true });
  const controls = [...document.querySelectorAll("[data-key]")].filter((it) => it.dataset.key === event.key.toLowerCase());
  const control = controls.find(isShown) ?? controls[0];
  if (event.key === "Enter" && (event.target.matches("button, summary") || !isShown(control))) return;
  if (!control || byId("marking").hidden) return;
  event.preventDefault();
  if (control.type === "text") stayForTyping();
  if (!isShown(control)) return notify(`“${event.key}” does nothing here.`);
  control[control.type === "text" ? "focus" : "click"]();
});
for (const id of ["comment", "points"]) byId(id).addEventListener("focus", stayForTyping);
byId("points").addEventListener("focus", ({ target }) => target.select());
byId("marking").addEventListener("click", (event) => {
  if (event.target.type !== "checkbox" || !isBusy()) return;
  event.preventDefault();
  notify("Not ticked: the next answer had not been on screen.");
});
byId("controls").addEventListener("click", ({ target }) => {
  const button = target.closest("button[value]");
  if (button) give(button.value, { isPoints: button.parentNode.id === "offered" });
});
byId("criteria").addEventListener("change", () => drawSum(card.maximum));
byId("give-ticked").addEventListener("click", () => give());
byId("comments").addEventListener("click", ({ target }) => {
  if (!target.matches("button")) return;
  stayForTyping();
  byId("comment").value = target.textContent;
});
onSubmit("card", () => (card.given ? give(...card.given) : byId("answer").focus()));
onSubmit("typed", () => (readDraft().points ? give(readDraft().points, { isPoints: true }) : notify("Type the points first.")));
onSubmit("welcome", (fields) => start(fields.marker.value));
addEventListener("beforeunload", (event) => card && card === justMarked && event.preventDefault());
byId("undo").addEventListener("click", undo);
byId("change-name").addEventListener("click", () => start(""));
byId("show-marking").addEventListener("click", ({ target }) => {
  target.blur();
  openCard();
});
byId("standing").open = byId("last").open = matchMedia("(min-width: 56rem)").matches;
start(sessionStorage.getItem("marker") ?? "");
