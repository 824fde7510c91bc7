// Follows each job's log on the page, from where its `data-offset` says.

const followed = new WeakSet();
const MOST_KEPT = 1_000_000;

async function follow(log) {
  const decoder = new TextDecoder();
  let offset = Number(log.dataset.offset);
  let text = "";
  while (log.isConnected) {
    try {
      const response = await fetch(`${log.dataset.log}?offset=${offset}`);
      if ([401, 403, 404].includes(response.status)) return;
      if (!response.ok) throw new Error(response.statusText);
      const bytes = await response.arrayBuffer();
      if (bytes.byteLength) {
        const isAtEnd = log.scrollHeight - log.scrollTop - log.clientHeight < 40;
        offset += bytes.byteLength;
        text = (text + decoder.decode(bytes, { stream: true })).slice(-MOST_KEPT);
        // As a terminal would leave it: no colours, and a progress bar's last state.
        const lines = text.replace(/\x1b\[[0-9;?]*[A-Za-z]/g, "").split(/\r*\n/);
        log.textContent = lines.map((line) => line.split("\r").findLast(Boolean) ?? "").join("\n");
        if (isAtEnd) log.scrollTop = log.scrollHeight;
      }
      if (!["queued", "running"].includes(response.headers.get("Scholar-Job-Status"))) return;
    } catch {
      // The stack is away, and the page says so.
    }
    await new Promise((done) => setTimeout(done, document.hidden ? 5000 : 500));
  }
}

export function followLogs() {
  for (const log of document.querySelectorAll("[data-log]")) {
    if (!followed.has(log)) follow(log);
    followed.add(log);
  }
}
