// Makes a part of the page like a fresh copy of it, and leaves focus, typing and open folds alone.
// An element with `data-frozen` keeps its content, and one with `data-keep` is never removed.

const isSame = (old, fresh) => old.nodeName === fresh.nodeName && old.id === fresh.id;

export function morph(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old.hasAttribute("data-frozen") || old.isEqualNode(fresh)) return;
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    if (name === "open" || name === "disabled") continue;
    if (!fresh.hasAttribute(name)) old.removeAttribute(name);
    else if (old.getAttribute(name) !== fresh.getAttribute(name)) old.setAttribute(name, fresh.getAttribute(name));
  }
  const unused = new Set(old.childNodes);
  const byId = new Map([...old.children].filter((child) => child.id).map((child) => [child.id, child]));
  const wanted = [...fresh.childNodes].map((child) => {
    let match = child.id ? byId.get(child.id) : undefined;
    if (!child.id) for (const one of unused) if (isSame(one, child) && !one.hasAttribute?.("data-keep")) { match = one; break; }
    if (!match || !isSame(match, child) || !unused.delete(match)) return child;
    morph(match, child);
    return match;
  });
  for (const child of unused) if (!child.hasAttribute?.("data-keep")) child.remove();
  let next = old.firstChild;
  for (const child of wanted) {
    const isNew = child.parentNode !== old;
    // Moving an element would take its focus, so the text around it moves instead.
    while (!isNew && child.nodeType === Node.ELEMENT_NODE && next && next !== child && (next.nodeType === Node.TEXT_NODE || unused.has(next))) next = next.nextSibling;
    if (child === next) next = next.nextSibling;
    else old.insertBefore(child, next);
    if (isNew && document.activeElement === document.body) child.querySelector?.("[autofocus]")?.focus();
  }
}
