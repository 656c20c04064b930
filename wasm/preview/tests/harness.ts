// One browser for a file of tests, and a fresh profile and server for each.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import type { BrowserContextOptions } from "playwright-core";
import { launch, Visit } from "./browser.ts";
import { serve } from "./command.ts";

const browser = await launch();
after(() => browser.close());

interface Options extends BrowserContextOptions {
  /** What `towline preview` is given. */
  opens?: string;
  /** The complaints of the browser that the test provokes. */
  provokes?: RegExp;
}

/** Any such test also fails if the page throws, breaks its policy, or sends anything anywhere. */
export function visiting(
  name: string,
  { opens, provokes, ...options }: Options,
  body: (visit: Visit, url: string) => Promise<void>,
): void {
  test(name, async (running) => {
    const { url, stop } = await serve(...(opens ? [opens] : []));
    const permissions = ["clipboard-read", "clipboard-write"];
    const context = await browser.newContext({
      viewport: { width: 1400, height: 900 },
      permissions,
      ...options,
    });
    running.after(() => context.close().finally(stop));
    const complaints: string[] = [];
    context.on("weberror", (error) => complaints.push(String(error.error())));
    context.on(
      "console",
      (message) => message.type() === "error" && complaints.push(message.text()),
    );
    context.on("request", (request) => {
      const { origin, search } = new URL(request.url());
      const isOwnFile =
        origin === new URL(visit.page.url(), url).origin || request.isNavigationRequest();
      if (!isOwnFile || search || request.method() !== "GET")
        complaints.push(`sent ${request.url()}`);
    });
    const visit = new Visit(await context.newPage());
    await visit.go(url);
    await body(visit, url);
    assert.deepEqual(
      complaints.filter((text) => !provokes?.test(text)),
      [],
    );
  });
}
