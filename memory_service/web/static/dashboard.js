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

function askForCorrection({ correction, title, help, ask }) {
  const part = (name) => document.getElementById(`correction-${name}`);
  const dialog = document.getElementById("correction");
  const form = dialog.querySelector("form");
  const { other, reason, agent } = form.elements;
  form.reset();
  part("title").textContent = title;
  part("help").textContent = help;
  part("error").hidden = true;
  part("other").hidden = other.disabled = !ask;
  part("cancel").onclick = () => dialog.close();
  agent.value = localStorage.getItem("lessonledger-agent") ?? "dashboard";

  form.onsubmit = async (event) => {
    event.preventDefault();
    localStorage.setItem("lessonledger-agent", agent.value);
    const body = { ...JSON.parse(correction), agent: agent.value, reason: reason.value };
    if (ask) body[ask] = other.value.trim();
    const confirm = form.querySelector(".primary");
    confirm.disabled = true;
    const problem = await post(form.action, body);
    if (!problem) return location.reload();
    confirm.disabled = part("error").hidden = false;
    part("error").textContent = problem;
  };
  dialog.showModal();
}

// Resolves to what went wrong, or to null.
async function post(address, body) {
  try {
    const headers = { "Content-Type": "application/json" };
    const response = await fetch(address, { method: "POST", headers, body: JSON.stringify(body) });
    return response.ok ? null : (await response.json()).detail;
  } catch {
    return "The server did not answer. Look in the log before you try again.";
  }
}

addEventListener("click", ({ target }) => {
  const button = target.closest("[data-correction]");
  if (button) askForCorrection(button.dataset);
  if (target.closest("#theme")) switchTheme();
});

addEventListener("keydown", (event) => {
  const search = document.querySelector("[type=search]");
  if (event.key !== "/" || !search || event.target.closest("input, textarea, select")) return;
  event.preventDefault();
  search.focus();
});

addEventListener("DOMContentLoaded", () => {
  document.querySelectorAll("[data-load]").forEach(loadEvidence);
});
