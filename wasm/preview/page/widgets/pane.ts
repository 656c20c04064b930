import { type Child, fill, h } from "../dom.ts";
import { copy, download } from "../export.ts";
import { iconButton } from "./button.ts";
import { type Tab, Tabs } from "./tabs.ts";
import { toast } from "./toast.ts";

export interface Sheet extends Tab {
  /** The name under which it is downloaded. */
  readonly fileName: string;
  /** What is copied and downloaded. */
  readonly text: string;
  /** Shown beside the tabs while it is selected. */
  readonly tool?: HTMLElement;
}

export function exportButtons(what: () => { fileName: string; text: string }, noun = ""): Child[] {
  const unlessEmpty = (act: (fileName: string, text: string) => unknown) => () => {
    const { fileName, text } = what();
    if (text) act(fileName, text);
    else toast("There is nothing here yet");
  };
  return [
    iconButton(
      "copy",
      `Copy ${noun}`.trim(),
      unlessEmpty((name, text) => copy(text, `Copied ${name}`)),
    ),
    iconButton("download", `Download ${noun}`.trim(), unlessEmpty(download)),
  ];
}

/** One half of a view: sheets behind tabs, each of which can be copied and downloaded. */
export class Pane {
  readonly element: HTMLElement;
  readonly tabs: Tabs<Sheet>;
  readonly #stale = h("p", { className: "stale", hidden: true }, "This is the last good result");

  constructor(label: string, sheets: Sheet[], around: { above?: Child; below?: Child } = {}) {
    const tabs = (this.tabs = new Tabs(label, sheets));
    const slot = h("span", "slot");
    tabs.onSelect = () => fill(slot, [tabs.selected.tool]);
    tabs.onSelect();
    this.element = h(
      "section",
      { className: `pane ${label.toLowerCase()}`, ariaLabel: label },
      around.above,
      h("div", "bar", tabs.element, h("div", "tools", slot, ...exportButtons(() => tabs.selected))),
      this.#stale,
      h("div", "sheets", ...tabs.panels),
      around.below,
    );
  }

  /** Whether what it shows belongs to an earlier input, since the present one has an error. */
  set isStale(isStale: boolean) {
    this.#stale.hidden = !isStale;
  }
}
