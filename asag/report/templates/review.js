"use strict";

function reviewAnswers(answers) {
  const byId = (id) => document.getElementById(id);
  const [bar, controls, download, points] = ["review-bar", "controls", "download", "points"].map(byId);
  const byKey = new Map(answers.map((answer) => [answer.dataset.key, answer]));
  const credits = new Map([...controls.querySelectorAll("[data-credit]")].map((it) => [it.value, Number(it.dataset.credit)]));
  const corrections = storedCorrections({ onFailure: () => (byId("not-stored").hidden = false), onChange: showCorrections });
  const history = (tabMemory.get("history") ?? []).filter(({ key }) => byKey.has(key));
  let current = null;
  let hasGraded = false;

  const maximumOf = (answer) => Number(answer.dataset.maximum);
  const shownGrade = ({ dataset }) => ({ label: dataset.label, points: dataset.points });
  const inRun = (answer) => (answer.dataset.stored === "true" ? shownGrade(answer) : null);
  const readablePoints = () => current && readPoints(points.elements.points.value, maximumOf(current));
  const notDownloaded = () => corrections.given().filter(([, it]) => it.edition === undefined);

  // The correction that holds for an answer, from this page or from the run.
  function standing(answer) {
    const own = corrections.get(answer.dataset.key);
    if (!own) return inRun(answer);
    return own.withdrawn ? null : { label: own.label, points: own.points };
  }

  function worth({ label, points }, answer) {
    return Number((points === "" ? credits.get(label) * maximumOf(answer) : Number(points)).toFixed(6));
  }

  function isInRun(correction, answer) {
    const stored = inRun(answer);
    if (!correction || !stored) return correction === stored;
    return ["", stored.label].includes(correction.label) && worth(correction, answer) === worth(stored, answer);
  }

  function described(grade, answer) {
    const [given, maximum] = [worth(grade, answer), maximumOf(answer)];
    const saysAll = grade.label && maximum === 1 && given === credits.get(grade.label);
    return [grade.label, !saysAll && `${given} of ${maximum}`].filter(Boolean).join(", ");
  }

  function showCorrections() {
    for (const tag of document.querySelectorAll(".yours")) tag.remove();
    for (const answer of answers) {
      const own = corrections.get(answer.dataset.key);
      const isLeft = String(answer.dataset.waiting === "true" && !standing(answer));
      if (answer.dataset.review !== isLeft) answer.dataset.review = isLeft;
      if (!own) continue;
      const tag = document.createElement("span");
      tag.className = "tag yours";
      tag.textContent = `you: ${own.withdrawn ? "withdrawn" : described(own, answer)}`;
      answer.querySelector(".tags").prepend(tag);
    }
    const [waiting, left] = ["waiting", "review"].map((name) => answers.filter((it) => it.dataset[name] === "true").length);
    byId("left").textContent = waiting ? `${left} of ${waiting} left to review.` : "";
    const count = corrections.given().length;
    const counted = `${count} correction${count === 1 ? "" : "s"}`;
    download.textContent = `Download ${counted}`;
    enableDownload();
    Object.assign(byId("not-in-run"), { hidden: !count, textContent: `These figures do not yet count your ${counted} on this page.` });
    byId("withdraw").hidden = !current || !standing(current);
  }

  function enableDownload() {
    download.disabled = !corrections.given().length && readablePoints() === null;
  }

  // Null stands for no correction.
  function put(answer, correction) {
    const downloaded = corrections.get(answer.dataset.key)?.downloaded;
    const isNeedless = !downloaded && isInRun(correction, answer);
    points.reset();
    corrections.store(answer.dataset.key, isNeedless ? null : { ...(correction ?? { withdrawn: true }), downloaded });
    tabMemory.set("history", history);
    hasGraded = true;
    showCorrections();
  }

  function record(correction) {
    history.push({ key: current.dataset.key, before: standing(current) });
    put(current, correction);
  }

  // Points that were typed hold, whatever the reader does next.
  function keepTyped() {
    const typed = readablePoints();
    if (typed !== null) record({ label: "", points: String(typed) });
  }

  function select(answer) {
    if (!answer || answer === current || (current && !current.hidden && typedPoints() === undefined)) return;
    keepTyped();
    points.reset();
    current?.classList.remove("current");
    current = answer;
    answer.classList.add("current");
    answer.append(controls);
    controls.hidden = false;
    byId("maximum").textContent = `of ${maximumOf(answer)}`;
    byId("accepted").textContent = described(shownGrade(answer), answer);
    byId("withdraw").hidden = !standing(answer);
    tabMemory.set("place", answer.dataset.key);
  }

  // Of a card that is taller than the window, the student's words matter most.
  function goTo(answer) {
    select(answer);
    current?.focus({ preventScroll: true });
    for (const part of current ? [current, current.querySelector(".text")] : []) part.scrollIntoView({ block: "nearest" });
  }

  function grade(label, otherwise) {
    const typed = typedPoints();
    if (typed === undefined) return;
    record(typed === null ? otherwise : { label, points: String(typed) });
    goTo(filtered.neighbour(current, 1));
  }

  // With no action to take back, as in a new tab, it withdraws the correction of the answer in hand.
  function undo() {
    const { key, before } = history.pop() ?? { key: current.dataset.key, before: null };
    points.reset();
    put(byKey.get(key), before);
    goTo(filtered.reveal(byKey.get(key)));
  }

  const typedPoints = bindControls(controls, {
    maximum: () => maximumOf(current),
    isInView() {
      const box = current?.querySelector(".text").getBoundingClientRect();
      if (!box?.height) return false;
      const inView = Math.min(box.bottom, innerHeight) - Math.max(box.top, bar.getBoundingClientRect().bottom, 0);
      return inView >= Math.min(box.height / 2, innerHeight / 4);
    },
    actions: {
      points: () => grade(""),
      accept: () => grade("", shownGrade(current)),
      label: (button) => grade(button.value, { label: button.value, points: "" }),
      withdraw: () => record(null),
      undo,
    },
  });
  points.addEventListener("input", enableDownload);
  controls.addEventListener("focusout", (event) => {
    // Some browsers give a button no focus, so the pointer's place tells whether a control is about to act.
    const toControl = [controls, download].some((it) => it.contains(event.relatedTarget) || it.matches(":active"));
    if (!toControl && document.hasFocus()) keepTyped();
  });
  byId("answers").addEventListener("click", (event) => select(event.target.closest(".answer")));
  download.addEventListener("click", () => {
    keepTyped();
    const given = corrections.given();
    if (given.length) downloadCorrections(given);
    for (const [key, it] of given) corrections.store(key, { ...it, downloaded: true, edition: bar.dataset.edition });
  });
  addEventListener("keydown", (event) => {
    const step = isShortcut(event) && { j: 1, k: -1 }[event.key.toLowerCase()];
    if (step) goTo(filtered.neighbour(current, step));
  });
  addEventListener("pagehide", keepTyped);
  addEventListener("beforeunload", (event) => {
    keepTyped();
    if (hasGraded && notDownloaded().length) event.preventDefault();
  });

  // What the run has taken in must not overrule a later correction when it is next downloaded.
  // A page of the edition that it was downloaded from is too old to tell.
  for (const [key, { edition }] of corrections.given()) {
    const answer = byKey.get(key);
    if (answer && ![undefined, bar.dataset.edition].includes(edition) && isInRun(standing(answer), answer)) corrections.store(key, null);
  }
  showCorrections();
  const filtered = filterAnswers(byId("filters"), answers, () => (!current || current.hidden) && select(filtered.neighbour(null, 0)));
  const place = byKey.get(tabMemory.get("place"));
  select(place && !place.hidden ? place : filtered.neighbour(null, 0));
  bar.hidden = false;
}
