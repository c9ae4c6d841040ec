// client.cjs MODE URL [START_FILE]: the workload of client.py, on one ioredis connection.
const fs = require("fs");
const Redis = require("ioredis");
const [url, ...startFiles] = process.argv.slice(3);
const client = url.startsWith("unix://")
  ? new Redis({ path: url.slice("unix://".length) })
  : new Redis(url, url.startsWith("rediss:") ? { tls: { rejectUnauthorized: false } } : {});

async function runWorker() {
  for (let index = 0; index < 200; index++) await client.get(`user:${index}:profile`);
  const pipeline = client.pipeline();
  for (let index = 0; index < 300; index++) pipeline.incrby(`counter:${index}`, 1);
  await pipeline.exec();
  await client.set("large", "x".repeat(1e6));
  await client.getrange("large", 0, -1);
}

(async () => {
  await client.ping();
  console.log("ready");
  while (!startFiles.every(fs.existsSync)) await new Promise((resolve) => setTimeout(resolve, 10));
  await Promise.all([1, 2, 3, 4].map(runWorker));
  client.disconnect();
})();
