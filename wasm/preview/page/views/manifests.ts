import type { Inspection, Outcome } from "#bindings";
import { blank, fill, h } from "../dom.ts";
import { Editor } from "../editor/editor.ts";
import type { Engine } from "../engine.ts";
import { Latest } from "../latest.ts";
import broken from "../samples/broken-tunnel.yaml";
import type { Shared } from "../share.ts";
import { button } from "../widgets/button.ts";
import { InputPane } from "../widgets/input.ts";
import { Overview } from "../widgets/overview.ts";
import { Pane } from "../widgets/pane.ts";
import type { Screen } from "./screen.ts";

/** Anyone's manifests, beside what `check` finds in them. */
export class ManifestsScreen implements Screen {
  readonly title = "Check";
  readonly sharedInWords = "these manifests, with any Secret among them";
  readonly element = h("div", "screen");

  readonly #editor = new Editor({
    title: "Manifests",
    fileName: "manifests.yaml",
    placeholder: "Paste manifests, or the output of kubectl get -o yaml.",
    onEdit: () => this.#latest.soon(),
  });
  readonly #input = new InputPane([this.#editor]);
  readonly #overview = new Overview(this.#input.locate);
  readonly #output = new Pane("Output", [this.#overview]);
  readonly #latest = new Latest(
    this.element,
    () => this.#compute(),
    (outcome) => this.#show(outcome),
  );

  constructor(private readonly engine: Engine) {
    fill(this.element, [this.#input.element, this.#output.element]);
    this.#invite();
  }

  withManifests(text: string): this {
    this.#editor.text = text;
    this.#latest.now();
    return this;
  }

  shared(): Shared {
    return { manifests: this.#editor.text };
  }

  restore({ manifests = "" }: Shared): void {
    this.withManifests(manifests);
  }

  #compute(): Promise<Outcome<Inspection>> {
    return this.engine.call("checkManifests", this.#editor.text);
  }

  #show({ value: inspection, problems }: Outcome<Inspection>): void {
    const isEmpty = this.#editor.text.trim() === "";
    this.#input.show(isEmpty ? [] : problems, inspection?.findings);
    this.#output.isStale = !isEmpty && !inspection && this.#overview.text !== "";
    if (isEmpty) this.#invite();
    else if (inspection) this.#overview.show(inspection);
  }

  #invite(): void {
    const text =
      "Paste the API server, its egress file, the proxy server, its Service and the agents, " +
      "or whichever of them you have. They need not come from towline.";
    const example = button("Try a broken tunnel", () => this.withManifests(broken));
    this.#overview.showInstead(blank("Find what breaks a tunnel", text, example));
  }
}
