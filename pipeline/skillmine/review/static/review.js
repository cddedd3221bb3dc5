// Keys, dialogs, the evidence panel and the editor's preview. The server renders every piece of markup.

const one = (selector, within = document) => within.querySelector(selector);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const shown = (element) => !element.closest("[hidden], dialog:not([open])") && !element.disabled;

function step(items, current, by) {
  const place = items.indexOf(current);
  return items[place < 0 ? 0 : Math.max(0, Math.min(items.length - 1, place + by))];
}

const latestRequest = new WeakMap();

// False when a later request for the same target has overtaken this one.
async function fetchInto(target, address, options) {
  const request = fetch(address, { ...options, headers: { "X-Fragment": "1" } }).then((response) => response.text());
  latestRequest.set(target, request);
  const markup = await request.catch(() => null);
  if (latestRequest.get(target) !== request) return false;
  if (markup === null) target.textContent = document.body.dataset.offline;
  else target.innerHTML = markup;
  return true;
}

// A dialog's parts wait until it opens.
function fetchParts(within) {
  for (const part of all("[data-source]", within).filter(shown)) fetchInto(part, part.dataset.source);
}

// The queue

const ticked = () => all("[data-row] input:checked").map((box) => box.value);
const focusedRow = () => document.activeElement.closest("[data-row]");

function showSelection() {
  const bar = one("#selection");
  if (!bar) return;
  bar.hidden = !ticked().length;
  one("output", bar).value = ticked().length;
  one("[data-opens=merge]", bar).disabled = ticked().length < 2;
}

function tick(row, checked) {
  one("input", row).checked = checked;
  showSelection();
}

function filterRows(text) {
  const words = text.toLowerCase().split(/\s+/);
  const matches = (element) => words.every((word) => element.textContent.toLowerCase().includes(word));
  // Descriptions name their neighbours, so they count only when no name matches.
  const byName = all("[data-row] a").some(matches);
  for (const row of all("[data-row]")) {
    row.hidden = !matches(byName ? one("a", row) : row);
    // What is out of sight must not be decided on.
    if (row.hidden) tick(row, false);
  }
  one("#no-match").hidden = all("[data-row]").some(shown);
}

function moveInQueue(by) {
  const row = step(all("[data-row]").filter(shown), focusedRow(), by);
  if (row) one("a", row).focus();
}

function openDialog(id) {
  const dialog = document.getElementById(id);
  const list = one("[data-selected]", dialog);
  list?.replaceChildren(
    ...ticked().map((name) => {
      const item = document.createElement("code");
      item.append(name, Object.assign(document.createElement("input"), { type: "hidden", name: "names", value: name }));
      return item;
    }),
  );
  dialog.showModal();
  fetchParts(dialog);
  one("input[autofocus]:not([type=checkbox])", dialog)?.select();
}

// The evidence panel

const drawer = one("#drawer");
let opener = null;

function markCurrent(claim) {
  for (const link of all("[data-claim]")) {
    if (link.dataset.claim === claim) link.setAttribute("aria-current", "true");
    else link.removeAttribute("aria-current");
  }
}

async function openEvidence(link) {
  if (link.dataset.claim) {
    opener = link;
    link.scrollIntoView({ block: "nearest" });
    markCurrent(link.dataset.claim);
  }
  drawer.hidden = false;
  drawer.ariaBusy = "true";
  if (!(await fetchInto(one("[data-content]", drawer), link.href))) return;
  drawer.ariaBusy = "false";
  drawer.scrollTop = 0;
  one("h2", drawer)?.focus({ preventScroll: true });
}

function closeEvidence() {
  drawer.hidden = true;
  markCurrent(null);
  opener?.focus();
}

function moveInEvidence(by) {
  const links = all("[data-claim]");
  const firsts = links.filter((link) => links.find((other) => other.dataset.claim === link.dataset.claim) === link);
  const link = step(firsts, firsts.find((first) => first.dataset.claim === opener?.dataset.claim), by);
  if (link) openEvidence(link);
}

// The editor

const editor = one("#text");
const answer = document.createElement("div");
let leaving = false;
let previewTimer;

async function preview() {
  const body = new URLSearchParams(new FormData(editor.form));
  if (!(await fetchInto(answer, editor.dataset.preview, { method: "POST", body }))) return;
  const rendered = one("#preview", answer);
  one("#problems").replaceChildren(...(one("#problems", answer) ?? answer).childNodes);
  // While the text is broken, the last good preview stays.
  if (rendered?.children.length) one("#preview").replaceChildren(...rendered.childNodes);
}

function selectLine(number) {
  const lines = editor.value.split("\n");
  const start = lines.slice(0, number - 1).reduce((length, line) => length + line.length + 1, 0);
  // A browser scrolls to the caret when the field gains the focus, but not to a selection.
  editor.setSelectionRange(start, start);
  editor.focus();
  editor.setSelectionRange(start, start + (lines[number - 1] ?? "").length);
}

// Events

fetchParts(document);

document.addEventListener("click", (event) => {
  const target = event.target.closest("a, button");
  if (!target) return;
  if (target.dataset.opens) openDialog(target.dataset.opens);
  else if (target.dataset.line) selectLine(Number(target.dataset.line));
  else if (target.matches("[data-closes]")) target.closest("dialog") ? target.closest("dialog").close() : closeEvidence();
  else if (drawer && target.matches("[data-claim], [data-evidence]") && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    openEvidence(target);
  }
});

document.addEventListener("input", ({ target }) => {
  if (target.id === "filter") filterRows(target.value);
  else if (target.closest("[data-row]")) showSelection();
  else if (target === editor) {
    clearTimeout(previewTimer);
    previewTimer = setTimeout(preview, 300);
  }
});

editor?.addEventListener("scroll", () => {
  const [pane, share] = [one("#preview"), editor.scrollTop / (editor.scrollHeight - editor.clientHeight || 1)];
  pane.scrollTop = share * (pane.scrollHeight - pane.clientHeight);
});

document.addEventListener("submit", (event) => {
  if (event.target.ariaBusy === "true") return event.preventDefault();
  event.target.ariaBusy = "true";
  leaving = true;
});

addEventListener("pageshow", () => {
  for (const form of document.forms) form.ariaBusy = "false";
  leaving = false;
  showSelection();
});

addEventListener("beforeunload", (event) => {
  if (editor && !leaving && (editor.value !== editor.defaultValue || "unsaved" in editor.dataset)) event.preventDefault();
});

function press(key) {
  const row = focusedRow();
  if (key === "j" || key === "k") (drawer ? moveInEvidence : moveInQueue)(key === "j" ? 1 : -1);
  else if (key === "x" && row) tick(row, !one("input", row).checked);
  else {
    if (row && !ticked().length && (key === "a" || key === "r")) tick(row, true);
    const control = all("[aria-keyshortcuts]").find((c) => c.ariaKeyShortcuts === key && shown(c));
    if (!control) return false;
    control.matches("input") ? control.select() : control.click();
    if (control.matches("input")) control.focus();
  }
  return true;
}

document.addEventListener("keydown", (event) => {
  // Keys that are choosing Chinese characters belong to the input method.
  if (event.isComposing || event.altKey) return;
  const typing = event.target.matches("textarea, select, input:not([type=checkbox])");
  if (event.ctrlKey || event.metaKey) {
    if (editor && (event.key === "s" || event.key === "Enter")) {
      event.preventDefault();
      editor.form.requestSubmit(one("#save"));
    }
  } else if (one("dialog[open]")) return;
  else if (event.key === "Escape") {
    if (drawer && !drawer.hidden) closeEvidence();
    else if (typing) event.target.blur();
    else for (const row of all("[data-row]")) tick(row, false);
  } else if (event.target.id === "filter" && (event.key === "Enter" || event.key === "ArrowDown")) {
    event.preventDefault();
    moveInQueue(1);
  } else if (!typing && press(event.key)) event.preventDefault();
});
