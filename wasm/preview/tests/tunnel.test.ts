import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { example, sample, scratch, towline, write } from "./command.ts";
import { visiting } from "./harness.ts";

const HOSTED = readFileSync(example("hosted"), "utf8");

visiting(
  "each example gives the manifests and the chart of the command line",
  {},
  async (visit) => {
    const examples = {
      "kubeadm on IPv6": "kubeadm",
      "Highly available": "highly-available",
      "Standalone server": "standalone",
      "Bootstrap node": "bootstrap",
      "Hosted control plane": "hosted",
    };
    for (const [title, name] of Object.entries(examples)) {
      await visit.input.getByLabel("Examples").selectOption(title);
      await visit.settled();
      assert.equal(await visit.text("Manifests"), towline(["render", example(name)]));

      towline(["build", example(name), "-o", name]);
      const built = readFileSync(
        join(scratch, name, await visit.output.locator(".archive .name").innerText()),
      );
      assert.deepEqual(await visit.download(visit.output, "Download chart"), built);
      const digest = createHash("sha256").update(built).digest("hex");
      assert.equal(await visit.output.locator(".digest").innerText(), `sha256:${digest}`);
    }
    assert.ok((await visit.objects("Control plane")).includes("Service konnectivity-roma"));
    assert.ok((await visit.objects("Cluster")).includes("Deployment konnectivity-agent"));
  },
);

visiting(
  "the diagram follows the Tunnel that the command was given",
  { opens: example("kubeadm") },
  async (visit) => {
    const words = (part: string) => visit.output.locator(`.diagram .${part}`).innerText();
    assert.match(await words("dial"), /\[2001:db8::10\]:8132[^]*a token/);
    assert.match(await words("egress"), /GRPC/);
    assert.match(await words("frontend"), /Unix socket[^]*\.socket/);
    assert.match(await visit.output.locator(".tally").innerText(), /No fault found/);

    await visit.type(
      "Tunnel",
      `${HOSTED}  protocol: HTTPConnect\n  agentAuth: MutualTLS\n  server: {port: 9000}\n`,
    );
    assert.match(await words("egress"), /HTTPConnect/);
    assert.match(await words("service"), /Port 8132 → 9000/);
    assert.match(await words("dial"), /10\.10\.10\.102:8132[^]*a client certificate/);
  },
);

visiting("the editor completes and explains fields and their values", {}, async (visit) => {
  const { keyboard } = visit.page;
  const accept = async (option: RegExp) => {
    await visit.input.getByRole("option", { name: option, selected: true }).waitFor();
    // CodeMirror takes no key for a list that has only just opened.
    await visit.page.waitForTimeout(150);
    await keyboard.press("Enter");
  };
  await visit.type("Tunnel", `${HOSTED}  `);
  await keyboard.type("prot");
  await accept(/^protocol/);
  await keyboard.type("H");
  await accept(/^HTTPConnect/);
  assert.match(
    await visit.input.locator(".hint:visible").innerText(),
    /spec\.protocol[^]*speaks to the server/,
  );
  assert.equal(await visit.copy(visit.input), `${HOSTED}  protocol: HTTPConnect`);

  await visit.editor("Tunnel").getByText("endpoint").hover();
  assert.equal(await visit.input.locator(".cm-explanation").innerText(), "What agents dial.");
});

visiting("an error is marked on its line, and the last good result stays", {}, async (visit) => {
  const before = await visit.text("Manifests");
  await visit.type("Tunnel", HOSTED.replace("port: 8132", "# é😀\n    prot: 8132"));
  assert.match(await visit.problems(), /tunnel\.yaml:12[^]*port/);
  assert.equal(await visit.input.locator(".cm-lintRange-error").innerText(), "prot");
  assert.ok(await visit.output.getByText("last good result").isVisible());
  assert.equal(await visit.text("Manifests"), before);
});

visiting(
  "a pasted API server is injected as by the command line, and shown as a diff",
  {},
  async (visit) => {
    const apiServer = sample("api-server-deployment");
    await visit.type("API server", readFileSync(apiServer, "utf8"));
    assert.match(
      await visit.output.locator(".diagram .server").innerText(),
      /Sidecar × 2[^]*count 2/,
    );
    assert.equal(await visit.text("Inject"), towline(["inject", example("hosted"), apiServer]));
    assert.match(
      (await visit.output.locator("ins").allInnerTexts()).join("\n"),
      /--egress-selector-config-file=/,
    );
    assert.equal(await visit.output.locator("del").count(), 0);

    await visit.drop(sample("broken-tunnel"));
    assert.match(await visit.problems(), /--replace/);
    await visit.output.getByLabel("Replace").check();
    await visit.settled();
    assert.equal(
      await visit.text("Inject"),
      towline(["inject", "--replace", example("hosted"), sample("broken-tunnel")]),
    );
  },
);

visiting("a Tunnel in UTF-16 with CRLF opens as a clean one does", {}, async (visit) => {
  const text = readFileSync(example("standalone"), "utf8").replaceAll("\n", "\r\n");
  await visit.drop(write("saved.yaml", Buffer.from(`\ufeff${text}`, "utf16le")));
  assert.equal(await visit.text("Manifests"), towline(["render", example("standalone")]));
});

visiting(
  "pasted manifests get the findings of check, with the broken link marked",
  {},
  async (visit) => {
    const manifests = readFileSync(sample("broken-tunnel"), "utf8");
    write("manifests.yaml", manifests);
    await visit.view("Check");
    await visit.type("Manifests", manifests.replace("HTTPConnect", "GRPC"));
    assert.equal(
      await visit.output
        .locator(".link.error")
        .getAttribute("class")
        .then((it) => it?.includes("dial")),
      true,
    );

    await visit.type("Manifests", manifests);
    assert.equal(await visit.text("Overview"), towline(["check", "manifests.yaml"], 1));
    await visit.output.locator(".frontend .marker").click();
    const finding = visit.output.locator(".problem:focus");
    assert.match(await finding.innerText(), /HTTPConnect/);
    await finding.getByRole("button", { name: "manifests.yaml:13" }).click();
    assert.match(
      await visit.input.locator(".cm-activeLine").innerText(),
      /proxyProtocol: HTTPConnect/,
    );
  },
);
