"use strict";

// Finding answers by student and question, for an appeal or to see why a grade was given. And the regrade.

// The server records that a guess was seen, so the page asks for one only when it is unfolded.
async function unfoldGuess(details, key) {
  const guess = details.children.length === 1 && (await ask("guess", { key }))?.guess;
  if (!guess) return;
  const leaning = guess.leans_on.map((answer) => element("li", {}, answer));
  details.append(element(
    "div",
    {},
    element("p", {}, element("strong", {}, guess.grade)),
    element("ul", {}, ...evidenceItems(guess.evidence)),
    guess.phrase && element("p", {}, "The words that count most for it: ", element("mark", {}, guess.phrase)),
    leaning.length && element("div", {}, "It leans on these answers, which were marked alike:", element("ul", {}, ...leaning)),
  ));
}

function entry(found) {
  const ontoggle = ({ target }) => unfoldGuess(target, found.key);
  const isDispute = byId("search").elements.which.value === "disputed";
  return element(
    "article",
    { className: "panel" },
    element("h2", {}, found.owner),
    element("p", { className: "question" }, found.question),
    element("div", { className: "muted" }, ...references(found.references)),
    element("p", { className: "text answer" }, found.answer),
    ...found.marks.map(markLine),
    element("p", { className: "muted" }, found.note),
    found.has_guess && element("details", { className: "guess", ontoggle }, element("summary", {}, "Show its grade, which is a guess")),
    element("button", { onclick: () => openCard(found.key, isDispute ? () => search(0) : null) }, found.marks.length ? "Mark it again" : "Mark it"),
  );
}

let searches = 0;

async function search(start) {
  const [own, entries] = [++searches, byId("entries")];
  showView("look-up");
  await queue;
  const found = await ask("look-up", { ...Object.fromEntries(new FormData(byId("search"))), start });
  if (!found || own !== searches) return;
  if (!start) entries.replaceChildren();
  entries.append(...found.answers.map(entry));
  byId("found").textContent = `Showing ${entries.children.length} of ${counted(found.total, "answer")}.`;
  byId("more").hidden = entries.children.length >= found.total;
}

// With the `code` of a preview, it regrades, unless the changes are no longer those that were shown.
async function regrade(code) {
  await queue;
  const screen = await (code ? write("regrade", { code }, "This may not be regraded.") : ask("preview", {}));
  if (!screen) return;
  const { changes, text } = screen.regrade;
  showProgress(screen);
  showView("regrade");
  byId("would-change").textContent = text;
  byId("changes").replaceChildren(...changes.map((change) => element("li", {}, change)));
  Object.assign(byId("accept-regrade"), { hidden: !changes.length, onclick: () => regrade(screen.regrade.code) });
}

onSubmit("search");
byId("search").addEventListener("input", () => search(0));
byId("more").addEventListener("click", () => search(byId("entries").children.length));
byId("show-look-up").addEventListener("click", () => search(0));
byId("preview").addEventListener("click", () => regrade());
byId("settle").addEventListener("click", () => byId("disputed").click());
for (const which of ["disputed", "second-look"]) {
  byId(which).addEventListener("click", () => {
    byId("search").reset();
    byId("search").elements.which.value = which;
    search(0);
  });
}
