import type { Problem } from "#bindings";
import { type Child, fill, h } from "../dom.ts";
import type { Editor } from "../editor/editor.ts";
import { Pane, type Sheet } from "./pane.ts";
import { type Locator, problemList } from "./problems.ts";

/** The half of a view that is typed into: editors, and below them what is wrong with their text. */
export class InputPane {
  readonly #problems = h("div", { className: "trouble", role: "log", ariaLabel: "Problems" });
  readonly #pane: Pane;

  constructor(
    private readonly editors: Editor[],
    more: { sheets?: Sheet[]; above?: Child } = {},
  ) {
    const sheets = [...editors, ...(more.sheets ?? [])];
    this.#pane = new Pane("Input", sheets, { above: more.above, below: this.#problems });
  }

  get element(): HTMLElement {
    return this.#pane.element;
  }

  get tabs(): Pane["tabs"] {
    return this.#pane.tabs;
  }

  readonly locate: Locator = (location) => {
    const editor = this.editors.find(({ fileName }) => fileName === location.file);
    if (!editor) return undefined;
    return () => {
      this.tabs.select(editor);
      editor.goTo(location);
    };
  };

  /** Lists the problems. They and the findings, which are listed elsewhere, are marked on their lines. */
  show(problems: Problem[], findings: Problem[] = []): void {
    fill(this.#problems, [problems.length > 0 && problemList(problems, this.locate)]);
    for (const editor of this.editors) editor.mark([...problems, ...findings]);
  }
}
