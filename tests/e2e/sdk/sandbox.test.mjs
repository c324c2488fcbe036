// The TypeScript package as installed, with a private server. test_packages.py runs this.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";

import { Approver, ConflictError, NotFoundError, NotRunningError, Sandbox, Server } from "redoubt";

async function sandbox(context, options) {
  const box = await Sandbox.create(options);
  context.after(() => box.close());
  return box;
}

async function until(call) {
  for (;;) {
    const value = await call();
    if (value) return value;
    await setTimeout(20);
  }
}

async function untilSleeping(box, count) {
  await until(
    async () => (await box.run("grep -x sleep /proc/[0-9]*/comm | wc -l")).stdout === `${count}\n`,
  );
}

async function collect(items) {
  const all = [];
  for await (const item of items) all.push(item);
  return all;
}

const noise = (outputLength) => createHash("shake128", { outputLength }).digest();

test("a result has both streams and the status", async (t) => {
  const box = await sandbox(t);
  const options = { env: { A: "é" }, cwd: "/tmp", stdin: "in" };
  const result = await box.run('echo "$A"; pwd >&2; cat; exit 3', options);
  assert.deepEqual([result.stdout, result.stderr, result.exitCode], ["é\nin", "/tmp\n", 3]);
  assert.equal((await box.run(["printf", "%s", "$A\uef90"])).check().stdout, "$A\uef90");
  const failed = await box.run("printf 'bad \\033[2J' >&2; false");
  assert.throws(() => failed.check(), { name: "CommandError", message: /bad \\u\{1b\}\[2J$/ });
});

test("any bytes pass in and out, and a flood leaves its start and end", async (t) => {
  const box = await sandbox(t);
  const stdin = noise(3 << 20);
  assert(stdin.equals((await box.run("cat", { stdin, maxOutput: stdin.length })).stdoutBytes));
  assert((await box.run("exec <&-; sleep 0.1", { stdin })).ok);
  const flood = await box.run("echo first; head -c 9000000 /dev/zero; echo -n last", {
    maxOutput: 9,
  });
  assert.equal(flood.stdout, "firs\n[... 9000001 bytes left out ...]\n\0last");
  assert(flood.truncated);
});

test("a timeout is told from running out of memory", async (t) => {
  const box = await sandbox(t, { memory: "128MiB", tokens: "2M" });
  const [start] = await collect(box.events({ type: "sandbox.start" }));
  assert.equal(start.record.limits.tokens.value, 2_000_000);
  const greed = "import time; b = b'x' * (300 << 20); time.sleep(60)";
  const results = [
    await box.run("sleep 100", { timeoutMs: 100 }),
    await box.runCode("while True: pass", { timeoutMs: 100 }),
    await box.run(["python3", "-c", greed]),
    await box.runCode(greed),
  ];
  assert.deepEqual(
    results.map((result) => result.timedOut),
    [true, true, false, false],
  );
  assert.deepEqual(
    results.map((result) => result.outOfMemory),
    [false, false, true, true],
  );
});

test("output comes while the command runs", async (t) => {
  const box = await sandbox(t);
  const command = await box.start("printf 'a\\303'; read x; printf '\\251'", { keepStdin: true });
  const texts = [];
  for await (const { text } of command) {
    if (texts.push(text) === 1) await command.write("\n", { close: true });
  }
  assert.deepEqual(texts, ["a", "é"]);
  assert.equal((await command.wait()).stdout, "aé");
});

test("a signal, kill, abort or break ends a command", async (t) => {
  const box = await sandbox(t);
  for (const [end, status] of [
    [(command) => command.signal("TERM"), 143],
    [(command) => command.kill(), 137],
  ]) {
    const command = await box.start("echo ready; exec sleep 100");
    await command.read();
    await end(command);
    assert.equal((await command.wait()).exitCode, status);
  }
  const controller = new AbortController();
  const running = box.run("setsid sleep 100 & sleep 100", { signal: controller.signal });
  await untilSleeping(box, 2);
  controller.abort();
  await assert.rejects(running, { name: "AbortError" });
  await untilSleeping(box, 0);
  for await (const { text } of await box.start("echo ready; sleep 100")) {
    assert.equal(text, "ready\n");
    await untilSleeping(box, 1);
    break;
  }
  await untilSleeping(box, 0);
});

test("files keep their bytes and names", async (t) => {
  const box = await sandbox(t);
  const data = noise(3 << 20);
  for (const name of ["a b+c&d=%41#?", "é😀\n\uef90", "\udcff\udcee"]) {
    await box.writeFile(`new/${name}`, data, { mode: 0o700 });
    assert.deepEqual(await box.listFiles("new"), [
      { name, type: "file", size: data.length, mode: 0o700 },
    ]);
    assert(data.equals(await box.readBytes(`new/${name}`)));
    await assert.rejects(box.readBytes(`new/${name}`, { maxSize: 9 }), { code: "too_large" });
    (await box.run(["rm", `new/${name}`])).check();
  }
  await assert.rejects(box.readText("absent"), NotFoundError);
  await assert.rejects(box.writeFile("/usr/new", noise(8 << 20)), { code: "file_error" });
});

test("runCode has values, errors and charts, and outlives a crash", async (t) => {
  const base = await sandbox(t);
  await base.writeFile("sales.csv", "city,sold\nOslo,3\nLima,5\nOslo,4\n");
  const box = await base.fork();
  t.after(() => box.close());
  const [first, totals] = await Promise.all([
    box.runCode("import pandas as pd; sales = pd.read_csv('sales.csv'); print('é')"),
    box.runCode("totals = sales.groupby('city').sold.sum(); totals.plot.bar(); totals"),
  ]);
  assert.deepEqual([first.check().stdout, first.newInterpreter], ["é\n", true]);
  assert.deepEqual(totals.check().value, { Lima: 5, Oslo: 7 });
  assert.deepEqual(
    totals.charts.map((chart) => Buffer.from(chart).toString("latin1", 12, 16)),
    ["IHDR"],
  );
  const { outcome, error } = await box.runCode("1 / 0");
  assert.deepEqual([outcome, error.name], ["error", "ZeroDivisionError"]);
  assert.match(error.traceback, /line 1, in <module>\n {4}1 \/ 0/);
  const crash = await box.runCode("import os; os.abort()");
  assert.deepEqual([crash.outcome, crash.stateLost], ["crashed", true]);
  assert.deepEqual((await box.runCode("{'__proto__': {'a': 1}, 'b': 2}")).value, { b: 2 });
});

test("aborting interrupts code and keeps the variables", async (t) => {
  const box = await sandbox(t);
  await box.runCode("import time; x = 1");
  const [first, second] = [new AbortController(), new AbortController()];
  const running = box.runCode("open('begun', 'w'); time.sleep(1000)", { signal: first.signal });
  const waiting = box.runCode("x = 2", { signal: second.signal });
  await until(async () => (await box.listFiles()).length);
  second.abort();
  await assert.rejects(waiting, { name: "AbortError" });
  first.abort();
  await assert.rejects(running, { name: "AbortError" });
  assert.equal((await box.runCode("x")).value, 1);
});

test("changes are applied as reviewed, and held files by the approver", async (t) => {
  mkdirSync("work");
  writeFileSync("work/a.txt", "old\n");
  const box = await sandbox(t, { workspace: "work" });
  await box.writeFile("a.txt", "new\n");
  const stale = await box.diff();
  assert.match(stale.files[0].patch, /-old\n\+new\n/);
  await box.writeFile(".envrc", "echo hello\n");
  await assert.rejects(box.apply({ expect: stale.digest }), ConflictError);
  assert.equal((await box.apply()).held[0].path, ".envrc");
  assert.deepEqual(
    [readFileSync("work/a.txt", "utf8"), existsSync("work/.envrc")],
    ["new\n", false],
  );
  await new Approver().apply(box, { expect: (await box.diff()).digest, trust: [".envrc"] });
  assert(existsSync("work/.envrc"));

  await box.run("touch wanted unwanted");
  const { id } = await box.apply({ exclude: ["unwanted"] });
  const [latest] = await box.applies();
  assert.deepEqual([latest.id, latest.paths], [id, ["wanted"]]);
  await new Approver().undo(box, id);
  assert.deepEqual([existsSync("work/wanted"), existsSync("work/.envrc")], [false, true]);
});

test("a request waits for the approver, and is in the events", async (t) => {
  const options = { allow: ["api.test"], policy: [process.env.ROUTES], approvals: "queue" };
  const box = await sandbox(t, options);
  const approver = new Approver();
  const followed = collect(box.events({ follow: true, type: "net.request" }));
  const denied = box.run("curl -s -X DELETE https://api.test/a");
  await approver.deny(await until(async () => (await box.approvals())[0]), { reason: "not that" });
  assert.match((await denied).stdout, /not that/);
  const allowed = box.run("curl -s -X DELETE https://api.test/b");
  const question = await until(async () => (await approver.pending(box))[0]);
  await assert.rejects(approver.approve(question, { readOnly: true }), /for reading only/);
  await approver.approve(question);
  assert.equal((await allowed).stdout, "hello\n");
  assert.equal((await box.hosts())[0].host, "api.test");
  const events = await collect(box.events({ type: "net.request" }));
  assert.deepEqual(
    events.map((event) => event.verdict),
    ["deny", "allow"],
  );
  await box.close();
  assert.deepEqual(await followed, events);
});

test("a server of its own keeps a sandbox if asked, and can be closed", async () => {
  const server = await Server.private(["--max-sandboxes", "1"]);
  const box = await Sandbox.create({ server, keep: true });
  await assert.rejects(box.fork(), { code: "too_many" });
  assert((await (await Sandbox.connect(box.id, { server })).run("true")).ok);
  await box[Symbol.asyncDispose]();
  await assert.rejects(box.run("true"), NotRunningError);
  await box.delete();
  assert.deepEqual(await server.sandboxes(), []);
  await server.close();
  await assert.rejects(server.sandboxes(), { name: "UnavailableError" });
});

test("a misspelt or bad option is an error", async (t) => {
  await assert.rejects(Sandbox.create({ timeout: 5 }), /no option timeout\n.*timeoutMs/);
  await assert.rejects(Sandbox.create({ pids: NaN }), { code: "bad_request" });
  const box = await sandbox(t);
  await assert.rejects(box.run("true", { timeout: 5 }), /no option timeout/);
  await assert.rejects(box.runCode("1", { timeoutMs: NaN }), /timeoutMs is NaN/);
});
