"use strict";
const MAX_RESULTS = 50;
const input = document.getElementById("query");
const summary = document.getElementById("result-count");
const results = document.getElementById("results");

function normalizeText(text) {
  return text.normalize("NFC").toLowerCase();
}

async function loadEntries() {
  const bytes = Uint8Array.from(atob(input.dataset.index), (character) => character.charCodeAt(0));
  const rows = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
  return rows.map((row) => ({ row, text: normalizeText(row.join(" ")) }));
}

function renderRow([url, id, language, outcome]) {
  const element = document.createElement("tr");
  for (const text of [url || id, url ? id : "", language, outcome]) element.insertCell().textContent = text;
  return element;
}

let entriesPromise = null;

async function renderResults() {
  const entries = await (entriesPromise ??= loadEntries());
  const words = normalizeText(input.value).split(/\s+/).filter(Boolean);
  const matches = words.length ? entries.filter(({ text }) => words.every((word) => text.includes(word))) : [];
  const shownMatches = matches.slice(0, MAX_RESULTS);
  const countText = `Showing ${shownMatches.length} of ${matches.length.toLocaleString("en")}.`;
  summary.textContent = words.length === 0 ? "" : matches.length ? countText : "No input matches.";
  results.replaceChildren(...shownMatches.map(({ row }) => renderRow(row)));
}

input.oninput = renderResults;
