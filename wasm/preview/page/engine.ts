// The page's end of the worker: one request at a time, and a fresh worker after one that ran away.

import type { Outcome, Problem } from "#bindings";
import type { Operations, Reply, Request } from "../worker/protocol.ts";
import { failure } from "./failure.ts";

const TIME_LIMIT_SECONDS = 20;

type Answer<Name extends keyof Operations> = ReturnType<Operations[Name]>;

interface TrustedTypes {
  createPolicy(
    name: string,
    rules: { createScriptURL(): string },
  ): { createScriptURL(_: ""): string };
}

function workerAddress(): string {
  const rules = { createScriptURL: () => "worker.js" };
  const { trustedTypes } = window as { trustedTypes?: TrustedTypes };
  return (trustedTypes?.createPolicy("worker", rules) ?? rules).createScriptURL("");
}

const WORKER_ADDRESS = workerAddress();
const LOOK_FOR_LOOP = "look for a loop or a recursion that runs far longer than it was meant to";

class Interruption extends Error {
  constructor(readonly problem: Problem) {
    super(problem.message);
  }
}

export class Engine {
  /** Told when work starts and when none is left. */
  onBusy?: (isBusy: boolean) => void;

  #worker?: Worker;
  #queue: Promise<unknown> = Promise.resolve();
  #waiting = 0;
  #interrupt?: (problem: Problem) => void;
  /** What a fresh worker must be told before it can render. */
  #openedChart?: Request;

  call<Name extends keyof Operations>(
    name: Name,
    ...args: Parameters<Operations[Name]>
  ): Promise<Answer<Name>> {
    if (this.#waiting++ === 0) this.onBusy?.(true);
    const answer = this.#queue.then(() => this.#run({ name, args }));
    this.#queue = answer.then(() => {
      if (--this.#waiting === 0) this.onBusy?.(false);
    });
    return answer as Promise<Answer<Name>>;
  }

  stop(): void {
    this.#interrupt?.(failure("rendering was stopped", "edit the input to render it again"));
  }

  async #run(request: Request): Promise<Outcome<unknown>> {
    try {
      const outcome = await this.#ask(this.#worker ?? (await this.#start()), request);
      const opensChart = request.name === "openChart" || request.name === "openAgentChart";
      if (opensChart && outcome.value !== null) this.#openedChart = request;
      return outcome;
    } catch (error) {
      this.#worker?.terminate();
      this.#worker = undefined;
      const problem = error instanceof Interruption ? error.problem : failure(String(error));
      return { value: null, problems: [problem] };
    }
  }

  async #start(): Promise<Worker> {
    const worker = (this.#worker = new Worker(WORKER_ADDRESS, { type: "module" }));
    const reply = await this.#nextReply(worker);
    if (reply !== "ready") {
      const cause = "crash" in reply ? reply.crash : "";
      const help = "reload the page; it needs its server, and a browser with WebAssembly";
      throw new Interruption(failure(`cannot load the renderer: ${cause}`, help));
    }
    if (this.#openedChart) await this.#ask(worker, this.#openedChart);
    return worker;
  }

  async #ask(worker: Worker, request: Request): Promise<Outcome<unknown>> {
    const timer = setTimeout(() => {
      const message = `rendering was stopped after the limit of ${TIME_LIMIT_SECONDS} seconds`;
      this.#interrupt?.(failure(message, LOOK_FOR_LOOP));
    }, TIME_LIMIT_SECONDS * 1000);
    worker.postMessage(request);
    const reply = await this.#nextReply(worker).finally(() => clearTimeout(timer));
    if (reply !== "ready" && "outcome" in reply) return reply.outcome;
    const cause = reply === "ready" ? "" : reply.crash;
    const message = `the input needs more stack or memory than this browser gives (${cause})`;
    throw new Interruption(failure(message, LOOK_FOR_LOOP));
  }

  #nextReply(worker: Worker): Promise<Reply> {
    return new Promise((resolve, reject) => {
      worker.onmessage = ({ data }: MessageEvent<Reply>) => resolve(data);
      worker.onerror = () => resolve({ crash: "the worker does not run" });
      this.#interrupt = (problem) => reject(new Interruption(problem));
    });
  }
}
