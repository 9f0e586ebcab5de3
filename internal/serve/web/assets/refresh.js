const pause = 5000;
const longestPause = 60000;
let timer;
let tookBefore = 0;

// Fetches the page again and patches it in. A reload would lose the figures if the exporter is down.
async function refresh() {
  clearTimeout(timer);
  if (document.hidden) return;
  const began = Date.now();
  const trouble = await update().catch(() => "The exporter does not answer.");
  const banner = document.getElementById("offline");
  const asOf = document.querySelector(".clock").textContent.trim();
  const text = trouble ? `${trouble} These figures are as of ${asOf}.` : "";
  if (banner.textContent !== text) banner.textContent = text;
  document.body.classList.toggle("offline", Boolean(trouble));
  clearTimeout(timer);
  // A page that is slow twice in a row is asked for less often. One stall, or a failure, says nothing of its cost.
  const took = trouble ? 0 : Date.now() - began;
  timer = setTimeout(refresh, Math.min(Math.max(pause, 10 * Math.min(took, tookBefore)), longestPause));
  tookBefore = took;
}

// Returns why the figures are not fresh, or nothing.
async function update() {
  const response = await fetch(location.href, { signal: AbortSignal.timeout(20000) });
  if (response.status >= 500) return "The exporter cannot make this page.";
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (page.getElementById("starting") && !document.getElementById("starting")) return "The exporter has restarted, and is reading the logs.";
  keepingPlace(() => patch(document.getElementById("page"), page.getElementById("page")));
  document.title = page.title;
}

// A row that moves loses the focus and the selection, so they are put back.
function keepingPlace(change) {
  const focused = document.activeElement;
  const selection = getSelection();
  const { anchorNode, anchorOffset, focusNode, focusOffset, isCollapsed } = selection;
  change();
  if (focused !== document.activeElement && focused.isConnected) focused.focus({ preventScroll: true });
  if (isCollapsed || !anchorNode.isConnected || !focusNode.isConnected) return;
  const within = (node, offset) => Math.min(offset, node.length ?? node.childNodes.length);
  selection.setBaseAndExtent(anchorNode, within(anchorNode, anchorOffset), focusNode, within(focusNode, focusOffset));
}

// Touches only what differs, so that typed text and open menus stay.
function patch(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (old.nodeType !== Node.ELEMENT_NODE) return void (old.data = fresh.data);
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  patchChildren(old, fresh);
}

// Each child is patched from the fresh one with the same key, so a row never turns into another.
function patchChildren(old, fresh) {
  const unused = new Map();
  for (const child of old.childNodes) {
    const key = keyOf(child);
    if (!unused.has(key)) unused.set(key, []);
    unused.get(key).push(child);
  }
  const children = [...fresh.childNodes].map((child) => {
    const kept = unused.get(keyOf(child))?.shift();
    if (kept) patch(kept, child);
    return kept ?? child;
  });
  for (const child of [...unused.values()].flat()) child.remove();
  let next = old.firstChild;
  for (const child of children) {
    if (child === next) next = next.nextSibling;
    else old.insertBefore(child, next);
  }
}

// A row is known by its link and its first text. The time in a quota's link changes with each reading.
function keyOf(node) {
  if (!["TR", "LI"].includes(node.nodeName)) return `${node.nodeName}#${node.id}`;
  const link = node.querySelector("a")?.getAttribute("href").replace(/\bat=[^&]*/, "");
  const texts = node.ownerDocument.createTreeWalker(node, NodeFilter.SHOW_TEXT, (text) => (text.data.trim() ? NodeFilter.FILTER_ACCEPT : NodeFilter.FILTER_SKIP));
  return `${node.nodeName} ${link} ${texts.nextNode()?.data}`;
}

timer = setTimeout(refresh, pause);
document.addEventListener("visibilitychange", refresh);
