import { h } from "../dom.ts";
import type { Engine } from "../engine.ts";
import { button } from "./button.ts";

/** Most work is over before anyone would want to stop it. */
const PATIENCE_MILLISECONDS = 800;

/** Appears while the engine takes long, with a button that stops it. */
export function progress(engine: Engine): HTMLElement {
  const stop = button("Stop", () => engine.stop());
  const element = h("p", { className: "toast working", hidden: true }, "Working…", stop);
  let timer: ReturnType<typeof setTimeout> | undefined;
  engine.onBusy = (isBusy) => {
    clearTimeout(timer);
    element.hidden = true;
    if (isBusy) timer = setTimeout(() => (element.hidden = false), PATIENCE_MILLISECONDS);
  };
  return element;
}
