// The console's behaviour: pages stay live, and forms call the API. Text only ever enters as text.
import { watchForms } from "./forms.js";
import { followLogs } from "./logs.js";
import { morph } from "./morph.js";

const { scope, mark } = document.body.dataset;
const offline = document.getElementById("offline");
let drawn = mark;
let isFetching = false;
let isStale = false;
let stream;

const clock = new Intl.DateTimeFormat(document.documentElement.lang, {
  month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23",
});

function localise(root) {
  for (const time of root.querySelectorAll("time")) time.textContent = clock.format(new Date(time.dateTime));
}

/** Draws the page again in place. However many commits come meanwhile, one more drawing follows. */
async function refresh() {
  isStale = true;
  if (isFetching) return;
  isFetching = true;
  try {
    while (isStale) {
      isStale = false;
      const began = performance.now();
      const response = await fetch(location.href);
      if ([401, 403, 404].includes(response.status)) return location.reload();
      if (!response.ok) throw new Error(response.statusText);
      const page = new DOMParser().parseFromString(await response.text(), "text/html");
      localise(page);
      document.title = page.title;
      drawn = page.body.dataset.mark;
      morph(document.querySelector("main"), page.querySelector("main"));
      followLogs();
      offline.hidden = true;
      // A busy study leaves the stack at least half of its time.
      if (isStale) await new Promise((done) => setTimeout(done, Math.max(100, performance.now() - began)));
    }
  } catch {
    offline.hidden = false;
    setTimeout(refresh, 2000);
  } finally {
    isFetching = false;
  }
}

/** A hidden tab lets go of its stream, since a browser allows six connections to a host. */
function listen() {
  stream?.close();
  if (!mark || document.hidden) return;
  const own = (stream = new EventSource(`/v2/changes?${new URLSearchParams(scope ? { scope } : {})}`));
  own.onmessage = (event) => {
    offline.hidden = true;
    if (event.data !== drawn) refresh();
  };
  own.addEventListener("refused", () => location.reload());
  own.onerror = () => {
    offline.hidden = false;
    if (own.readyState === EventSource.CLOSED) setTimeout(() => refresh().then(listen), 2000);
  };
}

document.addEventListener("click", ({ target }) => {
  const place = target.closest("[data-href]")?.dataset.href;
  if (place) location.assign(place);
  const button = target.closest("[data-choose]");
  if (!button) return;
  const isDark = (document.documentElement.dataset.theme || (matchMedia("(prefers-color-scheme: dark)").matches && "dark")) === "dark";
  const value = button.value || (isDark ? "light" : "dark");
  document.cookie = `scholar_${button.dataset.choose}=${value}; path=/; max-age=31536000; samesite=lax`;
  if (button.value) location.reload();
  else document.documentElement.dataset.theme = value;
});
document.addEventListener("visibilitychange", listen);
addEventListener("pagehide", () => stream?.close());
addEventListener("pageshow", listen);
localise(document);
watchForms(refresh);
followLogs();
