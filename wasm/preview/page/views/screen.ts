import type { Shared } from "../share.ts";
import type { Tab } from "../widgets/tabs.ts";

/** One of the page's views. Links name it by its title. */
export interface Screen extends Tab {
  /** What a link to it gives away, as the end of a sentence. */
  readonly sharedInWords: string;
  shared(): Shared;
  restore(shared: Shared): void;
}
