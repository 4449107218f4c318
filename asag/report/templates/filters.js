"use strict";

// A filter is a form control whose name is a data attribute of the answers.
function filterAnswers(filters, answers, onChange) {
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
    tabMemory.set("filters", { wanted: [...new FormData(filters)], limit });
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

  // Shows more answers, or drops the filters, if nothing less brings this one into view.
  function reveal(answer) {
    if (!answer?.hidden) return answer;
    if (!matching.includes(answer)) {
      filters.reset();
      apply();
    }
    limit = Math.max(limit, pageSize * Math.ceil((matching.indexOf(answer) + 1) / pageSize));
    show();
    return answer;
  }

  filters.addEventListener("submit", (event) => event.preventDefault());
  filters.addEventListener("input", () => {
    apply();
    onChange();
  });
  more.addEventListener("click", () => {
    limit += pageSize;
    show();
  });

  const remembered = tabMemory.get("filters");
  for (const [name, value] of remembered?.wanted ?? []) {
    const control = filters.elements[name];
    if (control?.type === "checkbox") control.checked = true;
    else if (control && (!control.options || [...control.options].some((it) => it.value === value))) control.value = value;
  }
  filters.hidden = false;
  apply(remembered?.limit);
  return { reveal, neighbour: (answer, step) => reveal(matching[matching.includes(answer) ? matching.indexOf(answer) + step : 0]) };
}
