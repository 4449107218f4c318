"use strict";

// A filter is a form control whose name is a data attribute of the answers.
function browseAnswers(filters) {
  const pageSize = 20;
  const answers = [...document.querySelectorAll(".answer")];
  const more = document.getElementById("more");
  let limit = pageSize;

  function show() {
    const wanted = [...new FormData(filters)].filter(([, value]) => value !== "");
    const matching = answers.filter((answer) => wanted.every(([name, value]) => answer.dataset[name] === value));
    const shown = new Set(matching.slice(0, limit));
    for (const answer of answers) answer.hidden = !shown.has(answer);
    more.hidden = shown.size === matching.length;
    document.getElementById("shown").textContent = matching.length
      ? `Showing ${shown.size} of ${matching.length} matching answers.`
      : "No answer on this page matches.";
  }

  filters.addEventListener("change", () => {
    limit = pageSize;
    show();
  });
  more.addEventListener("click", () => {
    limit += pageSize;
    show();
  });
  filters.hidden = false;
  show();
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
if (filters) browseAnswers(filters);
unfoldForPrinting();
