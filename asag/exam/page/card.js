"use strict";

// Draws a card, and reads what has been typed and ticked on it. Nothing here moves the focus.

const byId = (id) => document.getElementById(id);
const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

// Children are nodes or plain text, so a student's words never become markup.
function element(name, { key, ...properties }, ...children) {
  const made = Object.assign(document.createElement(name), properties);
  if (key) made.dataset.key = key;
  made.append(...children.filter(Boolean));
  return made;
}

function markLine({ grade, marker, at, comment, note, met }) {
  const text = `${met?.length ? ` (${met.join(" · ")})` : ""} by ${marker}${at ? `, ${new Date(at).toLocaleString()}` : ""}${note ? ` (${note})` : ""}`;
  return element("p", {}, element("strong", {}, grade), text, comment && element("span", { className: "muted" }, ` “${comment}”`));
}

function references(texts) {
  const [first, ...others] = texts.map((text) => element("p", { className: "text" }, `Model answer: ${text}`));
  const more = others.length && element("details", {}, element("summary", {}, counted(others.length, "other model answer")), ...others);
  return [first, more].filter(Boolean);
}

function labelButton(label, place, labels) {
  const key = labels.join() === "correct,incorrect" ? label[0] : place < 9 && String(place + 1);
  return element("button", { value: label, className: "main", key }, key && element("kbd", {}, key), ` ${label}`);
}

function similarAnswer({ key, pieces }, place) {
  const box = element("input", { type: "checkbox", value: key, key: "qwerty"[place] });
  const words = pieces.map(({ text, differs }) => (differs ? element("mark", {}, text) : text));
  return element("label", {}, box, box.dataset.key && element("kbd", {}, box.dataset.key), element("span", { className: "text" }, ...words));
}

function criterion({ text, points }, place) {
  const box = element("input", { type: "checkbox", value: text, key: "1234567890"[place] });
  box.dataset.points = points;
  const worth = element("strong", {}, points > 0 ? `+${points}` : `${points}`);
  return element("label", {}, box, box.dataset.key && element("kbd", {}, box.dataset.key), element("span", {}, text), worth);
}

const evidenceItems = (evidence = []) => evidence.map(({ criterion, quote }) => element("li", {}, `${criterion}: `, element("mark", {}, quote)));

// Only to show what a mark would give. The server adds the criteria up again.
function drawSum(maximum) {
  const boxes = [...byId("criteria").querySelectorAll("input")];
  const start = boxes.some((box) => box.dataset.points > 0) ? 0 : maximum;
  const sum = boxes.reduce((total, box) => total + box.checked * box.dataset.points, start);
  byId("sum").textContent = `${+Math.min(Math.max(sum, 0), maximum).toFixed(4)} of ${maximum}`;
}

function readDraft() {
  const met = Object.fromEntries([...byId("criteria").querySelectorAll("input")].map((box) => [box.value, box.checked]));
  const also = [...byId("similar").querySelectorAll(":checked")].map((box) => box.value);
  return { comment: byId("comment").value, share: byId("share").checked, also, met, points: byId("points").value.trim(), bonus: byId("bonus").checked };
}

function clearDraft() {
  for (const form of ["card", "typed"]) byId(form).reset();
}

// What was typed while the card was on its way stays, after the draft.
function drawCard(card, draft) {
  byId("card").hidden = !card;
  byId("done").hidden = Boolean(card);
  byId("controls").classList.toggle("idle", !card);
  if (!card) return;
  byId("question").textContent = card.question;
  byId("references").replaceChildren(...references(card.references));
  byId("owner").textContent = card.owner ?? "";
  byId("excuse").disabled = !card.owner || card.second;
  byId("note").textContent = card.note;
  byId("answer").textContent = card.answer;
  byId("twins").textContent = card.twins ? `Your mark also holds for ${counted(card.twins, "other student")} with exactly this answer.` : "";
  byId("earlier-marks").replaceChildren(...card.marks.map(markLine));
  byId("criteria").hidden = byId("give-ticked").hidden = !card.criteria.length;
  byId("grades").hidden = byId("offered").hidden = Boolean(card.criteria.length);
  byId("criteria").lastChild.replaceChildren(...card.criteria.map(criterion));
  for (const box of byId("criteria").querySelectorAll("input")) box.checked = { ...card.met, ...draft.met }[box.value] === true;
  drawSum(card.maximum);
  byId("similar").hidden = !card.similar.length;
  byId("similar").lastChild.replaceChildren(...card.similar.map(similarAnswer));
  byId("sharing").hidden = !card.twins && !card.similar.length;
  byId("comments").replaceChildren(...card.comments.map((text) => element("button", { type: "button" }, text)));
  byId("offered").replaceChildren(...card.points.map((points) => element("button", { value: points }, `${points}`)));
  byId("maximum").textContent = `of ${card.maximum}`;
  for (const box of byId("similar").querySelectorAll("input")) box.checked = draft.also?.includes(box.value);
  for (const name of ["share", "bonus"]) byId(name).checked = draft[name];
  for (const name of ["comment", "points"]) if (draft[name]) byId(name).value = draft[name] + byId(name).value;
  byId("card").scrollTop = 0;
  byId("answer").scrollIntoView({ block: "nearest" });
}

function isAnswerInView() {
  const [answer, frame] = ["answer", "card"].map((id) => byId(id).getBoundingClientRect());
  return answer.bottom > Math.max(frame.top, 0) && answer.top < Math.min(frame.bottom, innerHeight);
}
