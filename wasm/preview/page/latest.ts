/** Long enough that a word is typed whole, and so counts as one edit. */
const PAUSE_MILLISECONDS = 200;

/** Computes a result for the newest input only, and marks an element as busy until it is shown. */
export class Latest<Result> {
  #edition = 0;
  #timer?: ReturnType<typeof setTimeout>;
  #isRunning = false;

  constructor(
    private readonly element: HTMLElement,
    private readonly compute: () => Promise<Result>,
    private readonly show: (result: Result) => void,
  ) {}

  /** After a pause in typing. */
  soon(): void {
    this.#invalidate();
    this.#timer = setTimeout(() => this.now(), PAUSE_MILLISECONDS);
  }

  now(): void {
    this.#invalidate();
    if (!this.#isRunning) void this.#run();
  }

  #invalidate(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#edition++;
    this.element.ariaBusy = "true";
  }

  async #run(): Promise<void> {
    const edition = this.#edition;
    const start = performance.now();
    this.#isRunning = true;
    const result = await this.compute();
    this.#isRunning = false;
    if (edition === this.#edition) {
      this.show(result);
      this.element.ariaBusy = "false";
      performance.measure("render", { start });
    } else if (this.#timer === undefined) {
      await this.#run();
    }
  }
}
