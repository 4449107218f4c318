"use strict";

// Finding answers by student and question: for an appeal, or to see why a grade was given.

function markLine({ grade, marker, at, comment }, place) {
  const when = at ? `, ${new Date(at).toLocaleString()}` : "";
  const text = ` by ${marker}${when}${place ? " (not the latest, so it does not count)" : ""}`;
  return element("p", {}, element("strong", {}, grade), text, comment && element("span", { className: "muted" }, ` “${comment}”`));
}

// Folded until the marking is finished, since a guess that has been seen would sway the mark.
function guessLines({ grade, doubt, phrase, leans_on }) {
  const sure = doubt === null ? "" : `, about ${Math.round(100 * (1 - doubt))}% sure`;
  const leaning = leans_on.map((it) => element("li", {}, element("strong", {}, `${it.grade}: `), it.answer));
  return element(
    "details",
    { open: isFinished },
    element("summary", {}, "Automatic grade"),
    element("p", {}, element("strong", {}, grade), sure),
    phrase && element("p", {}, "The words that count most for it: ", element("mark", {}, phrase)),
    leaning.length && element("div", {}, "It leans on these marked answers:", element("ul", {}, ...leaning)),
  );
}

function entry(found) {
  const attempt = found.attempt > 1 ? `, attempt ${found.attempt}` : "";
  const onclick = () => act("open", { key: found.key });
  return element(
    "article",
    { className: "panel" },
    element("h2", {}, `${found.student ? `${found.student}, question` : "Question"} ${found.question_name}${attempt}`),
    element("p", { className: "text" }, found.answer),
    ...found.marks.map(markLine),
    found.second_look && element("p", { className: "muted" }, "The question or its model answer has changed since."),
    found.guess && guessLines(found.guess),
    !found.guess && !found.marks.length && element("p", { className: "muted" }, "Someone is being asked to mark this one."),
    element("button", { type: "button", onclick }, found.marks.length ? "Mark it again" : "Mark it"),
  );
}

function bindLookUp() {
  const [form, entries] = [byId("search"), byId("entries")];
  let searches = 0;

  async function search(start) {
    const own = ++searches;
    showView("look-up");
    const found = await ask("look-up", { ...Object.fromEntries(new FormData(form)), start });
    if (!found || own !== searches) return;
    if (!start) entries.replaceChildren();
    entries.append(...found.answers.map(entry));
    byId("found").textContent = `Showing ${entries.children.length} of ${counted(found.total, "answer")}.`;
    byId("more").hidden = entries.children.length >= found.total;
  }

  form.addEventListener("input", () => search(0));
  form.addEventListener("submit", (event) => event.preventDefault());
  byId("more").addEventListener("click", () => search(entries.children.length));
  byId("show-look-up").addEventListener("click", () => search(0));
  for (const which of ["disputed", "second-look"]) {
    byId(which).addEventListener("click", () => {
      form.reset();
      form.elements.which.value = which;
      search(0);
    });
  }
}
