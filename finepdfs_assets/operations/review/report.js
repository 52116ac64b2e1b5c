"use strict";
// Each pending decision has its own localStorage key, so concurrent tabs never overwrite each other's decisions.
// A browser may share one localStorage among all local files, so keys name the corpus and its location.
const corpusPrefix = `finepdfs-review/${document.body.dataset.storageId}/`;
const locationPrefix = `${corpusPrefix}${document.body.dataset.locationHash}/`;
const DECISION_SEGMENT = "decision/";
const decisionPrefix = locationPrefix + DECISION_SEGMENT;
const reviewerKey = `${locationPrefix}reviewer`;
const positionKey = `${locationPrefix}position`;

const recordedDecisions = JSON.parse(document.getElementById("recorded-decisions").textContent);
const groups = [...document.querySelectorAll(".choice")];
const cards = [...document.querySelectorAll("article")];
const exportButton = document.getElementById("export");
const transferButton = document.getElementById("transfer");
const reviewerInput = document.getElementById("reviewer");
// Writes that localStorage refused, because it is disabled or full. A null value is a deletion.
const unsavedItems = new Map();
let currentCard = null;

function readItem(key) {
  if (unsavedItems.has(key)) return unsavedItems.get(key);
  try {
    return JSON.parse(localStorage.getItem(key));
  } catch {
    return null;
  }
}

function writeItem(key, value) {
  try {
    if (value === null) localStorage.removeItem(key);
    else localStorage.setItem(key, JSON.stringify(value));
    unsavedItems.delete(key);
  } catch {
    unsavedItems.set(key, value);
  }
}

function listItems(prefix) {
  let storedKeys = [];
  try {
    storedKeys = Object.keys(localStorage);
  } catch {
    // localStorage is disabled: only unsavedItems exist.
  }
  const keys = [...new Set([...storedKeys, ...unsavedItems.keys()])].filter((key) => key.startsWith(prefix));
  return keys.sort().map((key) => [key, readItem(key)]).filter(([, value]) => value !== null);
}

function getDecisionKey({ id, text, loop }) {
  return `${decisionPrefix}${text || id} ${loop}`;
}

function getDecisionVersion({ idHash }) {
  return (recordedDecisions[idHash] ?? []).join();
}

// The corpus was either moved or copied, and only the reviewer knows which.
function listDecisionsFromOtherLocations() {
  return listItems(corpusPrefix).filter(([key]) => key.includes(DECISION_SEGMENT) && !key.startsWith(locationPrefix));
}

function hasUnsavedDecisions() {
  return [...unsavedItems].some(([key, value]) => key.startsWith(decisionPrefix) && value && !value.exported);
}

function discardAppliedDecisions() {
  for (const [key, entry] of listItems(decisionPrefix)) {
    if (isApplied(entry)) writeItem(key, null);
  }
}

// An exported decision was applied or superseded if the recorded decisions on its id have changed since the export.
// One that is already recorded, and that no restore suppresses, would change nothing.
function isApplied(entry) {
  const summaries = recordedDecisions[entry.idHash] ?? [];
  const isRecorded = summaries.includes(`${entry.decision} ${entry.text.slice(0, 8)} ${entry.loop}`);
  const isRestored = summaries.some((summary) => summary.startsWith("keep "));
  return entry.exported && (entry.version !== getDecisionVersion(entry) || (isRecorded && !isRestored));
}

function formatDecisionCount(count) {
  return `${count} decision${count === 1 ? "" : "s"}`;
}

function renderDecisions() {
  const pending = new Map(listItems(decisionPrefix));
  for (const group of groups) {
    const current = pending.get(getDecisionKey(group.dataset))?.decision ?? group.dataset.recorded;
    for (const button of group.querySelectorAll("button")) button.ariaChecked = String(button.value === current);
  }
  exportButton.textContent = `Export ${formatDecisionCount(pending.size)}`;
  exportButton.disabled = pending.size === 0;
  const otherCount = listDecisionsFromOtherLocations().filter(([, entry]) => !isApplied(entry)).length;
  transferButton.textContent = `Move ${formatDecisionCount(otherCount)} here from another location of this corpus`;
  transferButton.hidden = otherCount === 0;
  document.getElementById("storage-error").hidden = !hasUnsavedDecisions();
}

// A decision that equals `recorded` is stored too, because this tab may show an outdated page.
function setDecision(button, toggle) {
  const { recorded, ...subject } = button.parentElement.dataset;
  const key = getDecisionKey(subject);
  const entry = { ...subject, decision: button.value, exported: false };
  writeItem(key, toggle && readItem(key)?.decision === button.value ? null : entry);
  renderDecisions();
}

function formatCsvCell(text) {
  return `"${text.replace(/^'*[=+\-@]/, "'$&").replaceAll('"', '""')}"`;
}

function exportDecisions() {
  const pending = listItems(decisionPrefix);
  const reviewer = reviewerInput.value.trim();
  const rows = pending.map(([, d]) => [d.decision, d.id, d.url, d.text, d.loop, reviewer, ""].map(formatCsvCell).join(","));
  const text = ["\ufeffdecision,id,url,text_sha256,loop,reviewer,note", ...rows, ""].join("\r\n");
  const href = URL.createObjectURL(new Blob([text], { type: "text/csv" }));
  Object.assign(document.createElement("a"), { href, download: "new-decisions.csv" }).click();
  for (const [key, entry] of pending) {
    if (!entry.exported) writeItem(key, { ...entry, version: getDecisionVersion(entry), exported: true });
  }
  renderDecisions();
  currentCard?.focus();
}

function transferDecisions() {
  for (const [key, entry] of listDecisionsFromOtherLocations()) {
    const newKey = getDecisionKey(entry);
    if (!isApplied(entry) && !readItem(newKey)) writeItem(newKey, entry);
    if (!unsavedItems.has(newKey)) writeItem(key, null);
  }
  renderDecisions();
}

// A document can have a card in several sections.
function getCardPosition(card) {
  return `${card.closest("section").id} ${getDecisionKey(card.querySelector(".choice").dataset)}`;
}

// history.state holds this tab's position across a reload. A new tab starts at the last position of any tab.
function savePosition(card) {
  currentCard = card;
  writeItem(positionKey, getCardPosition(card));
  history.replaceState(getCardPosition(card), "");
}

function restorePosition() {
  const position = history.state ?? readItem(positionKey);
  const card = cards.find((candidate) => getCardPosition(candidate) === position);
  if (!card) return;
  history.scrollRestoration = "manual";
  card.closest("details")?.setAttribute("open", "");
  currentCard = card;
  card.focus();
}

function renderReviewer() {
  const reviewer = readItem(reviewerKey) ?? "";
  if (reviewerInput.value !== reviewer) reviewerInput.value = reviewer;
}

function listVisibleCards() {
  return cards.filter((card) => !card.closest("details:not([open])"));
}

function handleKeydown(event) {
  if (event.target === reviewerInput && event.key === "Enter") currentCard?.focus();
  if (event.target === reviewerInput || event.ctrlKey || event.metaKey || event.altKey) return;
  const step = { j: 1, k: -1, 1: 1, 2: 1 }[event.key];
  if (!step) return;
  const visibleCards = listVisibleCards();
  const card = event.target.closest("article");
  if (card && "12".includes(event.key)) setDecision(card.querySelectorAll(".choice button")[event.key - 1], false);
  if (!card && visibleCards.includes(currentCard)) currentCard.focus();
  else visibleCards[visibleCards.indexOf(card) + step]?.focus();
}

for (const button of document.querySelectorAll(".choice button")) button.onclick = () => setDecision(button, true);
for (const card of cards) card.addEventListener("focusin", () => savePosition(card));
for (const link of document.querySelectorAll("nav a")) {
  link.onclick = () => {
    const firstCard = listVisibleCards().find((card) => card.closest(link.hash));
    if (firstCard) savePosition(firstCard);
  };
}
exportButton.onclick = exportDecisions;
transferButton.onclick = transferDecisions;
reviewerInput.oninput = () => writeItem(reviewerKey, reviewerInput.value);
document.onkeydown = handleKeydown;
window.onstorage = (event) => {
  if (event.key === reviewerKey) renderReviewer();
  else if (event.key !== positionKey) renderDecisions();
};
window.onbeforeunload = (event) => {
  if (hasUnsavedDecisions()) event.preventDefault();
};

discardAppliedDecisions();
renderDecisions();
renderReviewer();
restorePosition();
