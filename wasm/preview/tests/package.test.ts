import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { cpSync, readFileSync, renameSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { CHART, scratch, towline, write } from "./command.ts";

test("the example in the npm package's README renders a chart in Node", () => {
  const installed = join(scratch, "node_modules/towline-preview");
  cpSync("build/bindings", installed, { recursive: true });
  towline(["package", CHART]);
  renameSync(join(scratch, "shop-1.2.3.tgz"), join(scratch, "app.tgz"));
  const code = /```js\n([^]*?)```/.exec(readFileSync(join(installed, "README.md"), "utf8"))?.[1];

  const printed = execFileSync(process.execPath, [write("example.mjs", code ?? "")], {
    cwd: scratch,
  });
  assert.equal(
    printed.toString(),
    `${towline(["template", "demo", CHART, "--include-crds", "--set=replicas=3"])}\n`,
  );
});
