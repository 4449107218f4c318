"use strict";

// The grading controls of both the report and the marking page.

const DOUBLE_TAP_MS = 400;

// As in the sheets: 1.5, 1,5, 3/4 or 75%. Gives null for anything else, and for points out of range.
function readPoints(typed, maximum) {
  const number = String.raw`(\d+[.,]?\d*|[.,]\d+)`;
  const narrow = typed.replace(/[！-～]/g, (wide) => String.fromCharCode(wide.charCodeAt(0) - 0xfee0));
  const parts = new RegExp(String.raw`^${number}\s*(?:/\s*${number}|(%))?$`).exec(narrow.trim());
  // 1,000 may be one or a thousand.
  if (!parts || /(^|\D)[1-9]\d{0,2},\d{3}(?!\d)/.test(narrow)) return null;
  const [given, outOf] = [parts[1], parts[3] ? "100" : parts[2]].map((part) => part && Number(part.replace(",", ".")));
  const points = outOf === undefined ? given : (given * maximum) / outOf;
  return points >= 0 && points <= maximum + 1e-9 ? Math.min(Number(points.toFixed(9)), maximum) : null;
}

// A button names its function in `actions` with data-action, and any control may have a data-key.
// `actions.points` takes the points of the form. Keys work only while `isInView()`.
function bindControls(controls, { actions, maximum, isInView }) {
  const form = controls.querySelector("form");
  const field = form.elements.points;
  let lastTap = -Infinity;

  // Null if nothing is typed, and undefined, with the reason shown, if it cannot be read.
  function typedPoints() {
    if (!field.value.trim()) return null;
    const points = readPoints(field.value, maximum());
    field.setCustomValidity(points === null ? `Give 0 to ${maximum()} points, such as 0.5, 0,5 or 3/4.` : "");
    return field.reportValidity() ? points : undefined;
  }

  controls.addEventListener("click", (event) => {
    const button = event.target.closest("button");
    if (!button) return;
    event.stopPropagation();
    // The second click of two would grade the next answer, unread. A click that a key made has no count.
    const isTap = event.detail > 0 && button.dataset.action !== "undo";
    const isSlip = isTap && (event.detail > 1 || event.timeStamp - lastTap < DOUBLE_TAP_MS);
    if (isTap) lastTap = event.timeStamp;
    if (isSlip) event.preventDefault();
    else if (button.dataset.action) actions[button.dataset.action](button);
  });
  field.addEventListener("input", () => field.setCustomValidity(""));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const points = typedPoints();
    if (typeof points === "number") actions.points(points);
  });
  addEventListener("keydown", (event) => {
    if (event.key === "Escape") event.target.blur?.();
    if (event.repeat && ["Enter", " "].includes(event.key) && controls.contains(event.target)) event.preventDefault();
    if (!isShortcut(event) || event.repeat || !isInView()) return;
    const wanted = event.key.toLowerCase();
    const control = [...controls.querySelectorAll("[data-key]")].find((it) => it.dataset.key === wanted);
    if (!control) return;
    event.preventDefault();
    if (control.matches("button, [type=checkbox]")) control.click();
    else control.focus();
  });
  return typedPoints;
}

function isShortcut(event) {
  const isTyping = event.target.matches("input:not([type=checkbox]), textarea, select");
  return !(event.ctrlKey || event.metaKey || event.altKey || isTyping);
}
