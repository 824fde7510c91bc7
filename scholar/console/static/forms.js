// A form with `data-api` sends its fields as JSON to that route of the API.

const keys = new WeakMap();

function bodyOf(form, button) {
  const body = {};
  for (const field of form.querySelectorAll("input[name], textarea[name], select[name]")) {
    const { only, lines, json, bearer } = field.dataset;
    if (!field.value.trim() || bearer !== undefined || (only && only !== button.value)) continue;
    if (field.type === "radio" && !field.checked) continue;
    if (lines !== undefined) body[field.name] = field.value.split("\n").filter((line) => line.trim());
    else body[field.name] = json === undefined ? field.value : JSON.parse(field.value);
  }
  return button.name ? { ...body, [button.name]: button.value } : body;
}

function element(tag, className, text) {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

function tell(form, tone, ...parts) {
  const note = element("p", `banner told ${tone}`, "");
  note.setAttribute("role", "alert");
  note.dataset.keep = "";
  note.append(...parts);
  form.append(note);
}

function refuse(form, status, error) {
  const words = document.getElementById("refusals").content;
  const headline = [String(status), String(status)[0], "5"].map((key) => words.querySelector(`[data-status="${key}"]`)).find(Boolean);
  const cause = Object.assign(element("span", "", error ? ` ${error.code}: ${error.message}` : ""), { lang: "en" });
  tell(form, "bad", headline.textContent, cause);
}

function addTurn(form, said, turn) {
  const { link, command } = turn.execution;
  const reply = element("li", "reply", turn.assistant_text.replace(`\n${link}`, ""));
  if (link) {
    const page = new URL(link).pathname;
    reply.append("\n", Object.assign(element("a", "", page), { href: page }));
  }
  document.getElementById("turns").append(element("li", "said", said), reply);
  form.elements.text.value = command ?? "";
  form.scrollIntoView({ block: "nearest" });
}

async function submit(form, button, refresh) {
  const { api, method = "POST", then, conflict, show, chat, conversation } = form.dataset;
  const body = JSON.stringify(bodyOf(form, button));
  // If the reply is lost and the same is sent again, the key keeps it single.
  if (keys.get(form)?.body !== body) keys.set(form, { body, key: crypto.getRandomValues(new Uint32Array(4)).join("-") });
  const headers = { "Content-Type": "application/json", "X-CSRF-Token": document.body.dataset.csrf, "Idempotency-Key": keys.get(form).key };
  const token = form.querySelector("[data-bearer]")?.value.trim();
  if (token) headers.Authorization = `Bearer ${encodeURIComponent(token)}`;
  if (conversation) headers["Scholar-Conversation"] = conversation;

  const response = await fetch(`/v2/${api}`, { method, headers, body });
  const answer = response.status !== 204 && response.headers.get("Content-Type")?.includes("json") ? await response.json() : null;
  if (response.status < 500) keys.delete(form);
  if (conflict && ["GATE_DECIDED", "GATE_OUTDATED"].includes(answer?.error?.code)) {
    sessionStorage.setItem("carried", form.querySelector("[data-carry]").value);
    return location.assign(conflict);
  }
  if (!response.ok) return refuse(form, response.status, answer?.error);
  if (then === "reload") return location.reload();
  if (then) return location.assign(then.replace("{id}", () => encodeURIComponent(answer.id)));
  if (chat === undefined) form.reset();
  else addTurn(form, JSON.parse(body).text, answer);
  if (show) tell(form, "good", element("code", "", answer[show]));
  await refresh();
}

export function watchForms(refresh) {
  const carry = document.querySelector("[data-carry]");
  if (carry) carry.value ||= sessionStorage.getItem("carried") ?? "";
  sessionStorage.removeItem("carried");

  // Whether a field is needed depends on the button, and the browser checks that after the click.
  document.addEventListener("click", ({ target }) => {
    const button = target.closest("form button");
    for (const other of button?.form.querySelectorAll("[data-needs]") ?? []) {
      button.form.querySelector(`textarea[name="${other.dataset.needs}"]`).required = Boolean(button.dataset.needs);
    }
  });
  document.addEventListener("submit", async (event) => {
    const { target: form, submitter: button } = event;
    event.preventDefault();
    const warning = button.dataset.confirm ?? form.dataset.confirm;
    if (form.isBusy || (warning && !confirm(warning))) return;
    form.querySelector(".told")?.remove();
    form.isBusy = true;
    form.setAttribute("aria-busy", "true");
    try {
      await submit(form, button, refresh);
    } catch {
      refuse(form, 503);
    } finally {
      form.isBusy = false;
      form.removeAttribute("aria-busy");
    }
  });
}
