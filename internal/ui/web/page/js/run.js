// One run: its heading and tabs, with the chosen node beside them.

import { successive, watch } from "./api.js";
import { controls } from "./control.js";
import { fill, h } from "./dom.js";
import { runList } from "./earlier.js";
import { baseName, count, number } from "./format.js";
import { graph } from "./graph.js";
import { inspector } from "./inspector.js";
import { nodeList } from "./nodelist.js";
import { changed, runLink } from "./place.js";
import { reviews } from "./queue.js";
import { badge, progress } from "./status.js";
import { timeline } from "./timeline.js";
import { choices, command, complainIn, notice, pullRequest } from "./widgets.js";

/** @type {Map<string, import("./place.js").View>} */
const tabs = new Map([["graph", graph], ["timeline", timeline], ["nodes", nodeList], ["review", reviews], ["history", runList]]);

/** @type {import("./place.js").View} */
export function run(root, signal, { workspace = "", target = "", run: earlier }) {
  document.title = `${target} · ${baseName(workspace)} · b3u`;
  const [heading, bar, content, side] = [h("div"), h("div"), h("div"), h("aside", { class: "card inspector", "aria-label": "Node" })];
  const body = h("div", { hidden: true }, bar, h("div", { class: "split" }, content, side));
  const [name, control] = [h("span", { title: workspace }), controls({ workspace, target })];
  fill(root, h("p", { class: "crumbs muted" }, h("a", { href: "#/" }, "Runs"), " / ", name, " / ", target), heading, control.element, body);

  let [tab, answerable, past] = ["graph", 0, Boolean(earlier)];
  const showTabs = () => fill(bar, choices("tabs", "Run", [...tabs.keys()].filter((name) => !past || name !== "review").map((name) => ({
    key: name,
    href: changed({ tab: name, offset: 0, from: "", q: "", status: "" }),
    current: name === tab,
    content: [name, name === "review" && answerable > 0 && h("span", { class: "count attention" }, number(answerable))],
  }))));
  watch(signal, "run", { workspace, target, run: earlier }, (/** @type {Run} */ state) => {
    body.hidden = false;
    [answerable, past] = [state.answerable, Boolean(state.past)];
    document.title = `${target} · ${state.name} · b3u`;
    fill(name, state.name);
    control.show(state.control);
    fill(heading, headingOf(state));
    showTabs();
  }, (refusal) => {
    body.hidden ||= refusal.status >= 404;
    complainIn(heading)(refusal);
  });

  const [nextTab, nextNode] = [successive(signal), successive(signal)];
  /** @type {ReturnType<import("./place.js").View>[]} */
  let [updateTab, updateNode] = [() => {}, () => {}];
  return (params) => {
    tab = params.tab && tabs.has(params.tab) && !(past && params.tab === "review") ? params.tab : "graph";
    showTabs();
    const tabSignal = nextTab(tab);
    if (tabSignal) {
      fill(content);
      updateTab = (tabs.get(tab) ?? graph)(content, tabSignal, params);
    }
    updateTab(params);

    const node = tab === "review" ? undefined : params.node;
    const nodeSignal = nextNode(node);
    side.hidden = !node;
    if (nodeSignal) updateNode = node ? inspector(side, nodeSignal, params) : () => {};
    updateNode(params);
  };
}

/** @param {Run} state */
function headingOf(state) {
  const failed = state.counts?.failed ?? 0;
  const facts = [state.live && "an executor is attached", state.tokens && count(state.tokens, "token"), state.cost && `$${state.cost.toFixed(4)}`, state.note];
  return h("div", { class: "heading" },
    h("div", {},
      h("div", { class: "line" }, h("h1", {}, state.title || state.target), badge(state.status), state.state && h("span", { class: "tag" }, state.state)),
      h("div", { class: "line muted" }, progress(state.counts ?? {}), h("span", {}, facts.filter(Boolean).map((fact) => `· ${fact}`).join(" ")),
        failed > 0 && h("a", { href: runLink(state, { tab: "nodes", status: "failed", run: String(state.past ?? "") }), "data-status": "failed", "data-key": "failed" }, `· ${number(failed)} failed`)),
      h("div", { class: "line values" }, Object.entries(state.values ?? {}).map((pair) => h("code", { class: "tag" }, pair.join("="))), state.pull_requests?.map(pullRequest))),
    Boolean(state.past) && notice("attention", h("span", {}, `This is run ${state.past}, as it was recorded. `, h("a", { href: runLink(state) }, "Show the present run"))),
    state.next && !(state.control && state.questions) && h("div", { class: "next" }, h("span", { class: "label" }, state.questions ? "After deciding, resume with" : "To go on"), command(state.next)),
    state.problem?.includes("\n") && h("pre", { class: "text", tabindex: 0, "aria-label": "Why verification failed" }, state.problem));
}
