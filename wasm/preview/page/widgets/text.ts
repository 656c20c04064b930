import { Viewer } from "../editor/viewer.ts";
import type { Sheet } from "./pane.ts";

/** A file to read. */
export class TextSheet implements Sheet {
  readonly element: HTMLElement;
  readonly #viewer: Viewer;

  constructor(
    readonly title: string,
    readonly fileName: string,
  ) {
    this.#viewer = new Viewer(title);
    this.element = this.#viewer.element;
  }

  get text(): string {
    return this.#viewer.text;
  }

  set text(text: string) {
    this.#viewer.show(text);
  }
}
