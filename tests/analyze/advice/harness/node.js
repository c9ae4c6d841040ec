// The harness for ioredis and node-redis. See ../harness.h and ../cases.h.
const { createHash } = require("node:crypto");
const fs = require("node:fs");
const readline = require("node:readline");
const zlib = require("node:zlib");

const isIoredis = process.env.VARIANT === "ioredis";
const library = require(isIoredis ? "ioredis" : "redis");
const port = Number(process.env.PORT);
const url = `redis://127.0.0.1:${port}`;

const addNumberedNames = (variables) => Object.fromEntries(Object.entries(variables).flatMap(
  ([name, value]) => ["", 2, 3, 4, 5].map((suffix) => [name + suffix, value])));

const createItem = (n) => addNumberedNames({
  id: n, key: `k${n}`, value: `v${n}`, field: `f${n}`, member: `m${n}`, score: n, increment: n,
  longitude: n, latitude: n, argument: `a${n}`, entry: `${n}-1`, token: `t${n}`, index: 0,
  args: [`f${n}`, `v${n}`],
});

function handle(reply) {
  if (reply instanceof Error) handle(reply.message);
  else if (Array.isArray(reply)) reply.forEach(handle);
  else if (reply?.value !== undefined) handle(Object.values(reply));
  else if (reply && typeof reply === "object") handle(Object.entries(reply));
  else process.stdout.write(`${reply === true ? 1 : reply} `);
}

async function connectClient() {
  const isCluster = process.env.TOPOLOGY === "cluster";
  if (isIoredis) return isCluster ? new library.Cluster([url]) : new library(url);
  return (isCluster ? library.createCluster({ rootNodes: [{ url }] })
    : library.createClient({ url })).connect();
}

async function main() {
  const client = await connectClient();
  const variables = {
    ...addNumberedNames({ seconds: 60, millis: 60000, limit: 3, start: 0, stop: 5, low: 0, high: 5 }),
    ...createItem(7), items: Array.from({ length: 25 }, (_, n) => createItem(n + 1)),
    count: 5, pattern: "k*", change: "+", prefix: "node:", suffix: "", destination: "done",
    group: "workers", consumer: "c", fields: ["f1", "f2"], sha: process.env.SHA,
    source: "return redis.call('APPEND',KEYS[1],ARGV[1]..'!')",
    host: "127.0.0.1", port, url, database: 2, handle, compute: () => "computed", createHash, zlib,
    Redis: library, createClient: library.createClient, createCluster: library.createCluster,
    redis: client, client, replies: [],
  };
  const AsyncFunction = main.constructor;
  console.log("END");
  for await (const index of readline.createInterface({ input: process.stdin })) {
    const code = fs.readFileSync(`${index}.code`, "utf8");
    const body = `{${code}\nreturn [replies, ${isIoredis ? "redis" : "client"}];}`;
    const [replies, usedClient] =
      await AsyncFunction(...Object.keys(variables), body)(...Object.values(variables));
    handle(replies);
    if (usedClient.isOpen === false) await usedClient.connect();
    console.log(`strlen:${await (isIoredis ? usedClient.strlen("k7") : usedClient.strLen("k7"))}`);
    console.log("END");
  }
}

main();
