"use strict";

// A correction is {label, points}, either of which may be empty, or {withdrawn: true}.
// `downloaded` says that the run may hold some correction of that answer from here.
// `edition` is that of the page from which this very one was downloaded.

// Each is an item of its own in the browser's storage, so that two tabs never write over each other's work.
// They belong to the file's place, so they outlast a new `asag report`.
function storedCorrections({ onFailure, onChange }) {
  const prefix = `asag:${location.pathname}:`;
  const corrections = new Map();
  const load = (name) => name?.startsWith(prefix) && corrections.set(name.slice(prefix.length), JSON.parse(localStorage.getItem(name)));
  try {
    Object.keys(localStorage).forEach(load);
  } catch {}
  addEventListener("storage", (event) => load(event.key) && onChange());

  corrections.store = (key, correction) => {
    corrections.set(key, correction);
    try {
      if (correction) localStorage.setItem(prefix + key, JSON.stringify(correction));
      else localStorage.removeItem(prefix + key);
    } catch {
      onFailure();
    }
  };
  corrections.given = () => [...corrections].filter(([, correction]) => correction);
  return corrections;
}

function downloadCorrections(given) {
  const quoted = (cell) => `"${cell.replaceAll('"', '""')}"`;
  const rows = given.map(([key, it]) => `${key},${quoted(it.label ?? "")},${it.points ?? ""},${it.withdrawn ? "withdraw" : ""}\r\n`);
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob(["\ufeffkey,label,score,correction\r\n", ...rows], { type: "text/csv" }));
  link.download = "corrections.csv";
  link.click();
}

// What one tab keeps over a reload. Losing it loses no grade, so a failure is not shown.
const tabMemory = {
  get(name) {
    try {
      return JSON.parse(sessionStorage.getItem(`asag:${location.pathname}:${name}`));
    } catch {
      return null;
    }
  },
  set(name, value) {
    try {
      sessionStorage.setItem(`asag:${location.pathname}:${name}`, JSON.stringify(value));
    } catch {}
  },
};
