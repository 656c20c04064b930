// Prints, as JSON, the site's gzipped size and how long edits of ingress-nginx's values take to show.

import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { launch, Visit } from "./browser.ts";
import { serve, setting } from "./command.ts";

const EDITS = 15;

const site = setting("TOWLINE_TEST_SITE");
const sizes = readdirSync(site).map(
  (name) => gzipSync(readFileSync(join(site, name)), { level: 9 }).length,
);

const [server, browser] = await Promise.all([serve(...process.argv.slice(2)), launch()]);
const visit = new Visit(await browser.newPage({ viewport: { width: 1400, height: 900 } }));
await visit.go(server.url);
await visit.output
  .getByRole("option", { name: /^Deployment/ })
  .first()
  .click();
await visit.page.evaluate(() => performance.clearMeasures());
for (let replicas = 2; replicas < 2 + EDITS; replicas++) {
  await visit.type("Values", `controller:\n  replicaCount: ${replicas}\n`);
  await visit.output.getByText(`replicas: ${replicas}`).first().waitFor({ state: "attached" });
}
const milliseconds = await visit.page.evaluate(() =>
  performance.getEntriesByName("render").map(({ duration }) => duration),
);
await browser.close();
server.stop();
console.log(
  JSON.stringify({ gzippedBytes: sizes.reduce((sum, size) => sum + size), milliseconds }),
);
