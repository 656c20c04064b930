import assert from "node:assert/strict";
import { cpSync, linkSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { CHART, scratch, towline, write } from "./command.ts";
import { visiting } from "./harness.ts";

const DEFAULTS = towline(["template", CHART, "--include-crds"]);
const ARCHIVE = join(scratch, "shop-1.2.3.tgz");
towline(["package", CHART]);

/** Each turn makes a key, so it is slow long before it reaches the core's limit on steps. */
const RUNAWAY = 'greeting: "{{ range until 1000000 }}{{ $_ := genPrivateKey `rsa` }}{{ end }}"';

function copyOfChart(name: string): string {
  cpSync(CHART, join(scratch, name), { recursive: true });
  return join(scratch, name);
}

function writeHuge(name: string): string {
  const path = write(name, "");
  truncateSync(path, 101 << 20);
  return path;
}

/** Links are far quicker to make than files. */
function writeCrowd(name: string, files: number): string {
  const first = write(`${name}/0`, "");
  for (let number = 1; number < files; number++) linkSync(first, join(scratch, name, `${number}`));
  return join(scratch, name);
}

visiting("a dropped archive or folder is rendered as by the command line", {}, async (visit) => {
  await visit.drop(ARCHIVE);
  assert.equal(await visit.text("Manifests"), DEFAULTS);
  assert.deepEqual(await visit.objects("Hooks and tests"), ["Pod probe"]);

  const folder = copyOfChart("folder");
  writeHuge("folder/ignored.bak");
  write("folder/templates/more.yaml", "kind: More");
  await visit.drop(folder);
  assert.equal(await visit.text("Manifests"), towline(["template", folder, "--include-crds"]));
});

visiting(
  "a folder can be chosen in a dialog, and the agent chart needs no file",
  {},
  async (visit) => {
    await visit.view("Chart");
    await visit.screen.getByRole("button", { name: "Try the agent chart" }).click();
    await visit.output.getByRole("option", { name: "DaemonSet" }).waitFor();

    const dialog = visit.page.waitForEvent("filechooser");
    await visit.screen.getByRole("button", { name: "Folder" }).click();
    await (await dialog).setFiles(CHART);
    await visit.output.getByRole("option", { name: "probe" }).waitFor();
    assert.equal(await visit.text("Manifests"), DEFAULTS);
  },
);

visiting("values, release, namespace and version all count", { opens: CHART }, async (visit) => {
  const values = "replicas: 3\nimage: mirror.example.com/shop:2\ncache: {enabled: false}\n";
  await visit.input.getByLabel("Release").fill("demo");
  await visit.input.getByLabel("Namespace").fill("market");
  await visit.input.getByLabel("Kubernetes").fill("1.29.4");
  await visit.type("Values", values);
  const flags = ["-f", write("values.yaml", values), "-n", "market", "--kube-version", "1.29.4"];
  assert.equal(
    await visit.text("Manifests"),
    towline(["template", "demo", CHART, "--include-crds", ...flags]),
  );
  assert.equal(
    await visit.text("Images"),
    "mirror.example.com/shop:2\nregistry.example.com/probe:2\n",
  );
});

visiting(
  "objects can be searched, read and copied one by one",
  { opens: ARCHIVE },
  async (visit) => {
    assert.equal((await visit.objects()).length, 5);
    await visit.output.getByRole("searchbox").fill("PORT: 63");
    assert.deepEqual(await visit.objects(), ["Service cache"]);
    assert.equal(
      await visit.output
        .locator(".cm-found")
        .allInnerTexts()
        .then((it) => it.join("")),
      "port: 63",
    );
    const shown = towline(["template", CHART, "-s", "charts/cache/templates/service.yaml"]);
    assert.equal(
      await visit.copy(visit.output, "Copy this object"),
      shown.replace(/^---\n#.*\n/, ""),
    );
    assert.equal(await visit.copy(visit.output), DEFAULTS);
  },
);

visiting(
  "the last edit is a diff, and a template error leaves it on screen",
  { opens: CHART },
  async (visit) => {
    await visit.type("Values", "replicas: 2");
    assert.match(
      await visit.input.locator(".hint").innerText(),
      /default 1[^]*How many pods serve the shop/,
    );
    await visit.tab("Last edit");
    const diff = () => visit.output.locator("del, ins").allTextContents();
    assert.deepEqual(await diff(), ["  replicas: 1", "  replicas: 2"]);

    await visit.type("Values", "replicas: null");
    assert.match(await visit.problems(), /replicas must be set[^]*templates\/deployment\.yaml:7/);
    assert.ok(await visit.output.getByText("last good result").isVisible());
    assert.deepEqual(await diff(), ["  replicas: 1", "  replicas: 2"]);

    await visit.type("Values", "replicas: 5");
    assert.deepEqual(await diff(), ["  replicas: 2", "  replicas: 5"]);
    assert.equal(await visit.problems(), "");
  },
);

visiting(
  "a runaway template is stopped, and the next edit is rendered",
  { opens: CHART },
  async (visit) => {
    await visit.page.clock.install();
    const recovers = async (replicas: number) => {
      await visit.type("Values", `replicas: ${replicas}`);
      assert.match(await visit.text("Manifests"), new RegExp(`replicas: ${replicas}`));
    };
    const stop = visit.page.getByRole("button", { name: "Stop" });

    await visit.type(
      "Values",
      `greeting: '{{ define "x" }}{{ include "x" . }}{{ end }}{{ include "x" . }}'`,
    );
    assert.match(await visit.problems(), /limit of 200 deep[^]*templates\/configmap\.yaml:7/);
    await recovers(2);

    await visit.paste("Values", RUNAWAY);
    await stop.click();
    await visit.settled();
    assert.match(await visit.problems(), /rendering was stopped/);
    await recovers(3);

    await visit.paste("Values", RUNAWAY);
    await stop.waitFor();
    await visit.page.clock.fastForward(20_000);
    await visit.settled();
    assert.match(await visit.problems(), /limit of 20 seconds/);
    await recovers(4);
  },
);

visiting(
  "what is too large or no chart is refused, and the open chart stays",
  { opens: CHART },
  async (visit) => {
    write("home/notes.txt", "");
    const refusals: [string, RegExp][] = [
      [writeHuge("huge.tgz"), /huge\.tgz is larger than the limit of 100 MiB/],
      [writeHuge("huge.yaml"), /huge\.yaml is larger than the limit of 16 MiB/],
      [write("page.tgz", "<html>Not found</html>"), /page\.tgz/],
      [write("photo.png", Uint8Array.of(0x89, 0x50, 0xff)), /photo\.png is no chart/],
      [join(scratch, "home"), /home.*Chart\.yaml/],
      [writeCrowd("crowd", 50_001), /limit of 50000 files/],
    ];
    for (const [path, message] of refusals) {
      await visit.drop(path);
      assert.match(await visit.banner(), message);
    }
    await visit.type("Values", "# still there");
    assert.equal(await visit.text("Manifests"), DEFAULTS);
  },
);
