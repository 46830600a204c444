// Posts reach the page only as text nodes. The server holds all of the state.
"use strict";

const NAMES = {
  mock_praise: "Mock praise",
  other_irony: "Other irony",
  sincere_praise: "Sincere praise",
  other: "Other",
  not_ironic: "Not ironic",
  skip: "Skipped",
};
const REASONS = {
  close_call: ["Close call", "The model is unsure"],
  inversion: ["Inversion", "Its sentiment was turned round"],
  random: ["Random", "Drawn from the whole feed"],
  disagreement: ["Disagreement", "The candidate would act otherwise"],
  file: ["From the file", ""],
};
const ACTIONS = { keep: "kept", discount: "discounted", invert: "inverted" };
const OUTCOMES = { right: "model right", wrong: "model wrong" };
const GONE = "deadpan review is not answering. Every label counted here is saved. Start it again to go on.";

const byId = (id) => document.getElementById(id);
let state = null;
let isBusy = false;
let turn = 0;

function element(tag, text, className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

function marked([text, strength]) {
  if (!strength) return text;
  const mark = element("mark", text, strength > 0 ? "towards" : "away");
  mark.style.setProperty("--strength", Math.abs(strength));
  return mark;
}

function chip([word, effect]) {
  const points = Math.abs(effect * 100);
  const shown = element("span", "", `chip ${effect > 0 ? "towards" : "away"}`);
  shown.title = effect > 0 ? "Makes the post look ironic" : "Makes the post look sincere";
  shown.append(element("bdi", word), element("small", (effect > 0 ? "+" : "−") + points.toFixed(points < 1 ? 1 : 0)));
  return shown;
}

function verdict({ opinion, action, irony, mock_praise }) {
  if (!opinion) return [element("small", "Nothing, as no bundle serves this language")];
  const percent = (name, chance) => (chance === null ? [] : [`${name} ${Math.round(chance * 100)}%`]);
  const details = [ACTIONS[action], ...percent("mock praise", mock_praise), ...percent("irony", irony)];
  return [element("b", NAMES[opinion]), element("small", details.join(" · "))];
}

function showPost(post) {
  [byId("reason").textContent, byId("why").textContent] = REASONS[post.reason];
  byId("lang").textContent = post.lang ?? "";
  byId("reply").hidden = !post.context;
  byId("parent").textContent = post.context ?? "";
  byId("text").replaceChildren(...post.pieces.map(marked));
  byId("text").classList.toggle("long", byId("text").textContent.length > 320);
  byId("model").replaceChildren(...verdict(post.model));
  byId("rival").hidden = !post.candidate;
  byId("candidate").replaceChildren(...(post.candidate ? verdict(post.candidate) : []));
  byId("moved").hidden = !post.words.length;
  byId("words").replaceChildren(...post.words.map(chip));
  for (const part of document.querySelectorAll("main, #parent, #text")) part.scrollTop = 0;
  if (byId("text").scrollHeight > byId("text").clientHeight) byId("text").focus(); // So that the arrow keys scroll it.
}

function show(next) {
  const { post, last, labelled, skipped, right, wrong, file, finished } = next;
  byId("post").hidden = !post;
  if (post && post.key !== state?.post?.key) showPost(post);
  state = next;
  byId("empty").hidden = Boolean(post);
  byId("empty-title").textContent = finished ? "All done" : "Waiting for posts";
  byId("empty-text").textContent = finished ? `Your labels are in ${file}.` : "The next one appears here by itself.";
  byId("progress").textContent = `${labelled} labelled in ${file}` + (skipped ? `, ${skipped} skipped` : "");
  byId("score").textContent = right + wrong ? `Model right on ${right} of ${right + wrong}` : "";
  Object.assign(byId("meter"), { hidden: !(right + wrong), max: right + wrong, value: right });
  byId("last-label").textContent = last ? NAMES[last.label] : "";
  Object.assign(byId("last-outcome"), { textContent: OUTCOMES[last?.outcome] ?? "", className: last?.outcome ?? "" });
  byId("last-text").textContent = last?.text ?? "";
  byId("undo").disabled = !last;
  for (const button of document.querySelectorAll("[data-label]")) button.disabled = !post;
}

function complain(message) {
  Object.assign(byId("problem"), { textContent: message, hidden: !message });
}

// Only the newest request may draw the page, or a slow poll could bring back a post that has been labelled.
async function ask(path, options) {
  const own = ++turn;
  const later = (milliseconds) => setTimeout(() => own === turn && ask("state"), milliseconds);
  try {
    const response = await fetch(path, options);
    const body = await response.text();
    if (own !== turn) return;
    if (!response.ok) {
      complain(body);
      if (options) await ask("state");
      return;
    }
    if (options || byId("problem").textContent === GONE) complain("");
    show(JSON.parse(body));
    if (!state.post && !state.finished) later(100);
  } catch {
    complain(GONE);
    later(1000);
  }
}

// A key that is pressed before the next post is on show is dropped, so that no post is labelled unread.
async function press(button) {
  const label = button.dataset.label ?? null;
  const key = (label ? state?.post : state?.last)?.key;
  if (isBusy || !key) return;
  isBusy = true;
  button.animate([{ transform: "scale(.96)", filter: "brightness(.88)" }, {}], 160);
  const body = JSON.stringify({ key, label });
  await ask("labels", { method: "POST", headers: { "Content-Type": "application/json" }, body });
  isBusy = false;
}

const shortcuts = new Map();
for (const button of document.querySelectorAll("button")) {
  for (const key of button.getAttribute("aria-keyshortcuts").split(" ")) shortcuts.set(key.toLowerCase(), button);
  button.addEventListener("click", (event) => {
    if (event.detail) button.blur(); // Or the space bar, meant to scroll, would press it again.
    if (event.detail < 2) press(button);
  });
}
document.addEventListener("keydown", (event) => {
  // By position too, for keyboards whose digits need Shift.
  const button = shortcuts.get(event.key.toLowerCase()) ?? shortcuts.get(event.code.replace("Digit", ""));
  if (!button || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  press(button);
});
ask("state");
