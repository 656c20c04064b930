import type { Problem } from "#bindings";

/** An error of the page's own, in the shape of the core's. */
export function failure(message: string, help: string | null = null): Problem {
  return { severity: "error", rule: null, message, help, notes: [], locations: [] };
}
