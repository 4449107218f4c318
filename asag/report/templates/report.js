"use strict";

// A filter is a form control whose name is a data attribute of the answers.
function browseAnswers(filters, answers) {
  const pageSize = Number(filters.dataset.pageSize);
  const more = document.getElementById("more");
  let matching = answers;
  let limit = pageSize;

  function show() {
    const shown = new Set(matching.slice(0, limit));
    for (const answer of answers) if (answer.hidden === shown.has(answer)) answer.hidden = !answer.hidden;
    more.hidden = shown.size === matching.length;
    document.getElementById("shown").textContent = matching.length
      ? `Showing ${shown.size} of ${matching.length} matching answers.`
      : "No answer on this page matches.";
  }

  function has(answer, [name, value]) {
    return name === "reason" ? answer.dataset.reason.split(" ").includes(value) : answer.dataset[name] === value;
  }

  filters.addEventListener("change", () => {
    const wanted = [...new FormData(filters)].filter(([, value]) => value !== "");
    matching = answers.filter((answer) => wanted.every((filter) => has(answer, filter)));
    limit = pageSize;
    for (const attacked of document.querySelectorAll(".attacked")) attacked.open = filters.elements.attacked.checked;
    show();
  });
  more.addEventListener("click", () => {
    limit += pageSize;
    show();
  });
  filters.hidden = false;
  show();

  return function neighbour(answer, step) {
    const place = matching.includes(answer) ? matching.indexOf(answer) + step : 0;
    if (place >= limit) more.click();
    return matching[place];
  };
}

function unfoldForPrinting() {
  let folded = [];
  addEventListener("beforeprint", () => {
    folded = [...document.querySelectorAll("details:not([open])")];
    for (const details of folded) details.open = true;
  });
  addEventListener("afterprint", () => {
    for (const details of folded) details.open = false;
  });
}

const filters = document.getElementById("filters");
if (filters) {
  const answers = [...document.querySelectorAll(".answer")];
  reviewAnswers(answers, browseAnswers(filters, answers));
  document.getElementById("by-sentence")?.addEventListener("change", (event) => {
    document.body.classList.toggle("by-sentence", event.target.checked);
  });
}
unfoldForPrinting();
