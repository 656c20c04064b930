import { fill, h } from "../dom.ts";

const SHOWN_MILLISECONDS = 3500;

export const toasts = h("div", { role: "status" });

/** Confirms an action, briefly. */
export function toast(text: string): void {
  const element = h("p", "toast", text);
  fill(toasts, [element]);
  setTimeout(() => element.remove(), SHOWN_MILLISECONDS);
}
