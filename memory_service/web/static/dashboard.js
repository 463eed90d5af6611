// Loaded before the page is drawn, so that a chosen theme never flashes.
const root = document.documentElement;
root.dataset.theme = localStorage.getItem("lessonledger-theme") ?? "";

function switchTheme() {
  const dark = root.dataset.theme
    ? root.dataset.theme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = dark ? "light" : "dark";
  localStorage.setItem("lessonledger-theme", root.dataset.theme);
}

// Without this, the placeholder is a link to the same charts.
async function loadEvidence(placeholder) {
  placeholder.setAttribute("aria-busy", "true");
  try {
    const response = await fetch(placeholder.querySelector("a").href);
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    const evidence = page.getElementById("evidence");
    if (!evidence) return;
    placeholder.replaceWith(evidence);
    document.getElementById(location.hash.slice(1))?.scrollIntoView();
  } finally {
    placeholder.removeAttribute("aria-busy");
  }
}

function sign(form) {
  const { agent } = form.elements;
  if (!agent.readOnly) agent.value = localStorage.getItem("lessonledger-agent") ?? "dashboard";
}

// Each question gets a new form, so that a slow answer to the last one cannot touch it.
let blankForm;

function askForCorrection({ correction, to, then = "", title, help }) {
  const dialog = document.getElementById("correction");
  blankForm ??= dialog.firstElementChild;
  const form = blankForm.cloneNode(true);
  dialog.replaceChildren(form);
  Object.assign(form.dataset, { post: to, fields: correction, then });
  form.querySelector("#correction-title").textContent = title;
  form.querySelector("#correction-help").textContent = help;
  form.querySelector("#correction-cancel").onclick = () => dialog.close();
  sign(form);
  // What closes an episode is written in the name of the agent that opened it.
  if (!to.endsWith("/corrections")) form.querySelector(".signature").remove();
  dialog.showModal();
}

const MOST_BYTES = 7e6;
const readers = {
  json: JSON.parse,
  lines: (text) => text.split("\n").filter((line) => line.trim()),
  terms: (text) =>
    Object.fromEntries(
      text.split(/,(?=[^,:]+:)/).map((term) => {
        const [, key, value] = term.match(/^\s*([^:]+?)\s*:\s*(.+?)\s*$/) ?? [];
        if (!key) throw new Error(`Write each condition as key: value, not “${term.trim()}”.`);
        return [key, value];
      }),
    ),
};

function encoded(file) {
  if (file.size > MOST_BYTES) throw new Error(`${file.name} is over 7 MB. Use the command.`);
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve({ name: file.name, content: reader.result.split(",")[1] ?? "" });
    reader.onerror = () => reject(new Error(`${file.name} cannot be read. Choose it again.`));
    reader.readAsDataURL(file);
  });
}

async function bodyOf(form, submitter) {
  const body = JSON.parse(form.dataset.fields ?? "{}");
  for (const [name, value] of new FormData(form, submitter)) {
    if (value instanceof File) {
      if (value.name) body[name] = await encoded(value);
    } else if (value.trim()) {
      const reader = readers[form.querySelector(`[name=${name}]`).dataset.as] ?? String;
      body[name] = reader(value.replaceAll("\r\n", "\n"));
    }
  }
  return body;
}

async function post(address, body) {
  const headers = { "Content-Type": "application/json" };
  const unheard = () => {
    throw new Error("The server did not answer. Look in the log before you try again.");
  };
  const sent = { method: "POST", headers, body: JSON.stringify(body) };
  const response = await fetch(address, sent).catch(unheard);
  const answer = await response.json().catch(unheard);
  if (!response.ok) throw new Error(answer.detail);
  return answer;
}

async function submit(form, submitter) {
  const [alert, status] = ["alert", "status"].map((role) => form.querySelector(`[role=${role}]`));
  const buttons = form.querySelectorAll("button:not([type])");
  const body = bodyOf(form, submitter);
  for (const button of buttons) button.disabled = true;
  for (const message of [alert, status]) if (message) message.hidden = true;
  if (form.elements.agent?.readOnly === false) {
    localStorage.setItem("lessonledger-agent", form.elements.agent.value);
  }
  try {
    const answer = await post(form.dataset.post, await body);
    if (!status) return leave(form, answer);
    Object.assign(status, { textContent: answer.summary, hidden: false });
  } catch (error) {
    Object.assign(alert, { textContent: error.message, hidden: false });
  }
  for (const button of buttons) button.disabled = false;
}

function leave(form, { id, duplicate }) {
  const dialog = document.querySelector("dialog[open]");
  if (dialog && !dialog.contains(form)) {
    return dialog.addEventListener("close", () => location.reload());
  }
  if (!form.dataset.then) return location.reload();
  const next = new URL(form.dataset.then, location);
  next.pathname = next.pathname.replace(/\/ID$/, `/${id}`);
  if (duplicate) next.searchParams.set("repeat", "true");
  location.assign(next);
}

// A link from another site brings no cookie, but a request from this page does.
async function goOnIfSignedIn(form) {
  if ((await fetch("/")).ok) location.replace(form.elements.then.value);
}

async function copy(button) {
  const source = document.getElementById(button.dataset.copy);
  getSelection().selectAllChildren(source);
  // There is no clipboard on a page served without TLS, where the selection has to do.
  const copied = await navigator.clipboard?.writeText(source.textContent).then(() => true, () => false);
  button.textContent = copied ? "Copied" : "Selected";
}

addEventListener("submit", (event) => {
  if (!("post" in event.target.dataset)) return;
  event.preventDefault();
  submit(event.target, event.submitter);
});

addEventListener("click", ({ target }) => {
  const button = target.closest("button");
  if (button?.dataset.correction) askForCorrection(button.dataset);
  if (button?.dataset.copy) copy(button);
  if (button?.id === "theme") switchTheme();
});

addEventListener("keydown", (event) => {
  const search = document.querySelector("[type=search]");
  if (event.key !== "/" || !search || event.target.closest("input, textarea, select")) return;
  event.preventDefault();
  search.focus();
});

// A page that comes back from the browser's history has its buttons as they were left.
addEventListener("pageshow", () => {
  for (const button of document.querySelectorAll("[data-post] button")) button.disabled = false;
});

addEventListener("DOMContentLoaded", () => {
  document.querySelectorAll("[data-load]").forEach(loadEvidence);
  document.querySelectorAll("main [data-post]").forEach(sign);
  document.querySelectorAll("[data-retry]").forEach(goOnIfSignedIn);
});
