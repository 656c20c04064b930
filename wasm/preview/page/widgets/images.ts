import type { Image } from "#bindings";
import { blank, fill, h } from "../dom.ts";
import type { Sheet } from "./pane.ts";

/** The images that a chart pulls, each with where it was found. */
export class Images implements Sheet {
  readonly title = "Images";
  readonly fileName = "images.txt";
  readonly element = h("div", { className: "images", tabIndex: 0 });
  text = "";

  show(images: Image[]): void {
    this.text = images.map(({ reference }) => `${reference}\n`).join("");
    const item = ({ reference, uses }: Image) =>
      h("li", "", h("code", "", reference), ...uses.map((use) => h("p", "", use)));
    const none = blank("No images", "With these values, nothing that the chart renders names one.");
    fill(this.element, [images.length > 0 ? h("ul", "", ...images.map(item)) : none]);
  }
}
