"use strict";

// One question: taking it as one's own, writing its rubric, and reading all its answers in groups.

let asked = null;

async function showQuestion(question = byId("which").value, withGuesses = false) {
  showView("question-view");
  await queue;
  const screen = await ask(withGuesses ? "overview" : "question", { question });
  if (!screen) return;
  showProgress(screen);
  asked = screen.question;
  byId("which").value = asked.id;
  byId("whole-question").textContent = asked.text;
  byId("key").replaceChildren(...references(asked.references));
  byId("own").checked = asked.taken_by === marker;
  byId("taken").textContent = asked.taken_by && asked.taken_by !== marker ? `${asked.taken_by} has taken this question.` : "";
  byId("criteria-rows").replaceChildren(...[...asked.criteria, {}].map(criterionRow));
  byId("cap").value = asked.cap ?? "";
  byId("rubric-saved").textContent = "";
  byId("unfold").hidden = withGuesses;
  byId("groups").replaceChildren(...(withGuesses ? groupPanels(screen) : []));
}

function criterionRow({ text = "", points = "" }, place) {
  return element(
    "div",
    { className: "row" },
    element("input", { name: "text", value: text, ariaLabel: `Criterion ${place + 1}`, placeholder: "What the answer says", maxLength: 1000 }),
    element("input", { name: "worth", value: points, ariaLabel: `Points of criterion ${place + 1}`, placeholder: "Points" }),
  );
}

async function saveRubric() {
  const criteria = [...byId("criteria-rows").children].map((row) => [...row.children].map((field) => field.value));
  const fields = { question: asked.id, criteria, cap: byId("cap").value, seen: { [asked.id]: asked.rubric } };
  byId("rubric-saved").textContent = "The model is reading the answers against the new criteria.";
  const screen = await write("rubric", fields, "This rubric may not be saved.");
  if (screen) await showQuestion(asked.id);
  byId("rubric-saved").textContent = screen?.rubric ?? byId("failure").textContent;
}

const picked = (pieces) => pieces.map(({ text, differs }) => (differs ? element("mark", {}, text) : text));

function answerRow(answer, control) {
  const students = answer.students > 1 && element("span", { className: "muted" }, ` ×${answer.students}`);
  return element("label", {}, control, element("span", { className: "text" }, ...picked(answer.pieces), students));
}

function markButton(answer, text) {
  return element("button", { onclick: () => openCard(answer.key, () => showQuestion(asked.id, true), true) }, text);
}

function groupPanels({ groups, apart }) {
  const panel = (title, ...children) => element("article", { className: "panel group" }, element("h2", {}, title), ...children);
  const own = apart.length && panel("These need a mark of their own", ...apart.map((it) => answerRow(it, markButton(it, "Mark"))));
  const others = groups.map((group) => {
    const rows = group.answers.map((it) => answerRow(it, element("input", { type: "checkbox", ariaLabel: "Pull out" })));
    const met = Object.keys(group.met).filter((text) => group.met[text]);
    const about = `${met.length ? `Meets: ${met.join(" · ")}. ` : ""}Tick any that deserve another grade.`;
    const accept = element("button", { className: "main", onclick: () => acceptGroup(group, rows, accept) }, "Accept the rest");
    return panel(`Guess: ${group.shown}${group.is_alike ? ", in like words" : ""}`, element("p", { className: "muted" }, about), ...rows, accept);
  });
  return own || others.length ? [own, ...others].filter(Boolean) : [panel("Every answer to this question has a mark.")];
}

async function acceptGroup(group, rows, button) {
  const isPulled = rows.map((row) => row.firstChild.checked);
  const kept = group.answers.filter((_, place) => !isPulled[place]);
  const seen = Object.fromEntries(kept.map((it) => [it.key, it.seen]));
  button.disabled = true;
  const screen = await write("accept", { seen, met: group.met, mark: group.label, credit: group.credit }, "These may not be saved.");
  button.disabled = false;
  if (!screen) return;
  showProgress(screen);
  rows.forEach((row, place) => (isPulled[place] ? row.firstChild.replaceWith(markButton(group.answers[place], "Mark")) : row.remove()));
  const [panel, said] = [button.parentNode, element("p", { role: "status" }, screen.accepted)];
  panel.querySelector("p.muted").remove();
  panel.firstChild.textContent = isPulled.includes(true) ? "Pulled out, to mark alone" : "Done";
  button.replaceWith(said);
  (panel.querySelector("button") ?? panel.nextElementSibling?.querySelector("input"))?.focus();
}

byId("show-question-view").addEventListener("click", () => showQuestion(card?.question_id));
byId("edit-rubric").addEventListener("click", async () => {
  await showQuestion(card.question_id);
  byId("rubric").open = true;
  byId("criteria-rows").lastChild.firstChild.focus();
});
byId("which").addEventListener("change", () => showQuestion());
byId("own").addEventListener("change", async ({ target }) => {
  if (!(await ask("take", { question: target.checked ? asked.id : "" }))) target.checked = !target.checked;
});
byId("unfold").addEventListener("click", () => showQuestion(asked.id, true));
byId("criteria-rows").addEventListener("input", ({ currentTarget: rows }) => {
  if (rows.lastChild.firstChild.value) rows.append(criterionRow({}, rows.children.length));
});
byId("criteria-rows").addEventListener("keydown", (event) => {
  const fields = [...event.currentTarget.querySelectorAll("input")];
  if (event.key !== "Enter" || !event.target.parentNode.firstChild.value) return;
  event.preventDefault();
  fields[fields.indexOf(event.target) + 1]?.focus();
});
onSubmit("rubric-form", saveRubric);
