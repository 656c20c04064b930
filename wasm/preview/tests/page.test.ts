import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { basename, extname, join } from "node:path";
import { deflateSync } from "node:zlib";
import type { Visit } from "./browser.ts";
import { CHART, example, sample, setting, towline, write } from "./command.ts";
import { visiting } from "./harness.ts";

const MARKUP = "<img src=x onerror=alert(1)><b>bold</b>";

function link(url: string, shared: object): string {
  return `${url}#v1.${deflateSync(JSON.stringify(shared)).toString("base64url")}`;
}

/** As someone else would, with nothing of the earlier page. */
async function follow(visit: Visit, url: string): Promise<void> {
  await visit.page.goto("about:blank");
  await visit.go(url);
}

visiting("a link carries the Tunnel, or the values, in its fragment", {}, async (visit, url) => {
  const tunnel = `# Grüße 😀\n${readFileSync(example("standalone"), "utf8")}`;
  await visit.type("Tunnel", tunnel);
  const tunnelLink = await visit.copy(visit.page.getByRole("banner"), "Share");
  assert.ok(tunnelLink.startsWith(`${url}#`));

  await visit.drop(CHART);
  await visit.input.getByLabel("Release").fill("demo");
  await visit.type("Values", "replicas: 7");
  await follow(visit, await visit.copy(visit.page.getByRole("banner"), "Share"));
  assert.match(await visit.screen.innerText(), /written for shop 1\.2\.3/);
  await visit.drop(CHART);
  assert.equal(
    await visit.text("Manifests"),
    towline(["template", "demo", CHART, "--include-crds", "--set=replicas=7"]),
  );

  await follow(visit, tunnelLink);
  assert.equal((await visit.download(visit.input)).toString(), tunnel);
});

visiting(
  "a link that is cut short, or unpacks to too much, gets a message",
  {},
  async (visit, url) => {
    const bomb = link(url, { view: "Tunnel", tunnel: " ".repeat(20 << 20) });
    for (const address of [
      bomb,
      bomb.slice(0, 60),
      link(url, { view: "constructor" }),
      `${url}#v1.%`,
    ]) {
      await follow(visit, address);
      assert.match(await visit.banner(), /this link is damaged/);
      assert.ok(await visit.output.locator(".diagram").isVisible());
    }
  },
);

visiting(
  "a text that is too long for a link gets a message, and no link",
  {},
  async (visit, url) => {
    await visit.drop(CHART);
    await visit.drop(write("values.yaml", `greeting: ${"a".repeat(1 << 20)}\n`));
    await visit.page.getByRole("banner").getByRole("button", { name: "Share" }).click();
    await visit.settled();
    assert.match(await visit.banner(), /a link holds at most 1 MiB/);
    assert.equal(visit.page.url(), url);
  },
);

visiting("markup in a link, a chart or manifests stays text", {}, async (visit, url) => {
  const staysText = async (where: string) => {
    await visit.page.locator(`${where}:visible`).filter({ hasText: MARKUP }).first().waitFor();
    assert.equal(await visit.page.locator("img[onerror], b").count(), 0);
  };
  const quoted = JSON.stringify(MARKUP);
  await follow(visit, link(url, { view: "Chart", chart: MARKUP, values: `configName: ${quoted}` }));
  await staysText(".dropzone");
  await visit.drop(CHART);
  await staysText(".index .name");
  await visit.type("Values", `greeting: '{{ fail ${quoted} }}'`);
  await staysText(".problem .message");
  await visit.type("Values", `greeting: ${quoted}`);
  await visit.tab("Last edit");
  await staysText("ins");
  await visit.drop(
    write(
      "manifests.yaml",
      readFileSync(sample("broken-tunnel"), "utf8").replace("name: agent", `name: ${quoted}`),
    ),
  );
  await staysText(".diagram .agents");
});

visiting(
  "the policy refuses markup, inline style and other origins",
  { provokes: /Content Security Policy|Trusted/ },
  async (visit, url) => {
    // The same server under its other name, so that only the policy can make this fail.
    const otherOrigin = url.replace("127.0.0.1", "localhost");
    const violated = await visit.page.evaluate(async (other) => {
      const directives: string[] = [];
      addEventListener("securitypolicyviolation", (event) =>
        directives.push(event.effectiveDirective),
      );
      try {
        document.createRange().createContextualFragment("<b></b>");
      } catch {
        document.head.append(
          Object.assign(document.createElement("style"), { textContent: "b {}" }),
        );
      }
      await fetch(other).catch(() => new Promise((done) => setTimeout(done, 200)));
      return directives;
    }, otherOrigin);
    assert.deepEqual([...new Set(violated)].sort(), [
      "connect-src",
      "require-trusted-types-for",
      "style-src-elem",
    ]);
  },
);

visiting("the keyboard alone reaches the editor, the tabs and each object", {}, async (visit) => {
  const { keyboard } = visit.page;
  const focused = visit.page.locator(":focus").last();
  const tabTo = async (label: RegExp) => {
    for (let presses = 0; presses < 30; presses++) {
      await keyboard.press("Tab");
      if (label.test(await focused.ariaSnapshot())) return;
    }
    assert.fail(`Tab never reaches ${label.source}`);
  };
  await tabTo(/^- textbox "Tunnel"/);
  await tabTo(/^- tab "Overview"/);
  await keyboard.press("ArrowRight");
  await tabTo(/^- '?option/);
  await keyboard.press("End");
  assert.equal(await focused.getAttribute("title"), (await visit.objects()).at(-1));
  assert.equal(await focused.getAttribute("aria-selected"), "true");
});

visiting(
  "the colours follow the system until they are switched",
  { colorScheme: "dark" },
  async (visit, url) => {
    const red = () =>
      visit.page.evaluate(() => parseInt(getComputedStyle(document.body).backgroundColor.slice(4)));
    assert.ok((await red()) < 64);
    await visit.page.getByRole("button", { name: "light and dark" }).click();
    await visit.go(url);
    assert.ok((await red()) > 192);
  },
);

visiting(
  "no view is wider than a phone",
  { viewport: { width: 360, height: 740 }, opens: CHART },
  async (visit) => {
    await visit.drop(sample("broken-tunnel"));
    const views = {
      Check: ["Overview"],
      Chart: ["Manifests", "Last edit", "Images"],
      Tunnel: ["Overview", "Manifests", "Inject"],
    };
    for (const [view, tabs] of Object.entries(views)) {
      await visit.view(view);
      for (const tab of tabs) {
        await visit.output.getByRole("tab", { name: tab }).click();
        const overflows = (elements: Element[]) =>
          elements.some((it) => it.scrollWidth > it.clientWidth);
        assert.equal(
          await visit.page.locator("html, .bar, .sheets > *").evaluateAll(overflows),
          false,
          `${view}, ${tab}`,
        );
      }
    }
  },
);

visiting("the site works below any path of a static host", {}, async (visit) => {
  const types: Partial<Record<string, string>> = {
    ".html": "text/html",
    ".js": "text/javascript",
    ".css": "text/css",
    ".svg": "image/svg+xml",
    ".wasm": "application/wasm",
  };
  const host = createServer(({ url = "" }, reply) => {
    const file = url.startsWith("/some/path/") ? basename(url) : "absent";
    readFile(join(setting("TOWLINE_TEST_SITE"), file)).then(
      (bytes) => reply.setHeader("content-type", types[extname(file)] ?? "text/plain").end(bytes),
      () => reply.writeHead(404).end(),
    );
  });
  await once(host.listen(0, "127.0.0.1").unref(), "listening");
  await visit.go(`http://127.0.0.1:${(host.address() as AddressInfo).port}/some/path/index.html`);
  assert.equal(await visit.text("Manifests"), towline(["render", example("hosted")]));
});
