"use strict";

// A filter is a form control whose name is a data attribute of the answers.
function filterAnswers(filters, answers) {
  const pageSize = Number(filters.dataset.pageSize);
  const more = document.getElementById("more");
  let matching = answers;
  let limit = pageSize;

  function show() {
    const shown = new Set(matching.slice(0, limit));
    for (const answer of answers) if (answer.hidden === shown.has(answer)) answer.hidden = !answer.hidden;
    more.hidden = shown.size === matching.length;
    document.getElementById("shown").textContent = matching.length
      ? `Showing ${shown.size} of ${matching.length}.`
      : "No answer on this page matches.";
    // A reload keeps this.
    history.replaceState({ wanted: [...new FormData(filters)], limit }, "");
  }

  function has(answer, [name, value]) {
    if (name === "reason") return answer.dataset.reason.split(" ").includes(value);
    if (name !== "search") return answer.dataset[name] === value;
    const text = plain(`${answer.dataset.student ?? ""} ${answer.querySelector(".text").textContent}`);
    return plain(value).split(/[\s,]+/).every((word) => text.includes(word));
  }

  function plain(text) {
    return text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();
  }

  function apply(howMany = pageSize) {
    const wanted = [...new FormData(filters)].filter(([, value]) => value !== "");
    matching = answers.filter((answer) => wanted.every((filter) => has(answer, filter)));
    limit = howMany;
    for (const attacked of document.querySelectorAll(".attacked")) attacked.open = filters.elements.attacked.checked;
    show();
  }

  filters.addEventListener("submit", (event) => event.preventDefault());
  filters.addEventListener("input", () => apply());
  addEventListener("hashchange", show);
  more.addEventListener("click", () => {
    limit += pageSize;
    show();
  });

  const remembered = history.state;
  for (const [name, value] of remembered?.wanted ?? []) {
    const control = filters.elements[name];
    if (control?.type === "checkbox") control.checked = true;
    else if (control && (!control.options || [...control.options].some((it) => it.value === value))) control.value = value;
  }
  filters.hidden = false;
  apply(remembered?.limit);
}
