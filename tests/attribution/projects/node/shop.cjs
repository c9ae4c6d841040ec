const express = require("express");

async function connectClient() {
  const url = process.env.REDIS_URL;
  if (process.env.LIBRARY === "ioredis") return new (require("ioredis"))(url);
  return require(process.env.LIBRARY).createClient({ url }).connect();
}

function getProduct(client, id) {
  return client.get(`product:${id}`);
}

async function startShop() {
  const client = await connectClient();
  const app = express();
  app.get("/list", async function listProducts(_request, response) {
    for (let id = 0; id < 200; id++) {
      await getProduct(client, id); // SITE list
    }
    response.json(200);
  });
  app.get("/export", async function exportProducts(_request, response) {
    for (const id of Array(100).keys()) {
      await getProduct(client, id); // SITE export
    }
    response.json(100);
  });
  app.get("/detail/:id", async (request, response) => {
    response.json(await getProduct(client, request.params.id));
  });
  const server = app.listen(0, "127.0.0.1");
  await new Promise((resolve) => server.once("listening", resolve));
  return {
    client,
    get: async (path) => (await fetch(`http://127.0.0.1:${server.address().port}${path}`)).json(),
    async stop() {
      server.closeAllConnections();
      server.close();
      await client.quit();
    },
  };
}

// `framework` has the functions of node:test or Jest.
module.exports = function defineTests({ beforeEach, afterEach, test }, assert) {
  let shop;
  beforeEach(async () => {
    shop = await startShop();
    for (let id = 0; id < 150; id++) await shop.client.set(`user:${id}`, "seed");
  });
  afterEach(() => shop.stop());
  test("test_list", async () => assert.equal(await shop.get("/list"), 200));
  test("test_export", async () => assert.equal(await shop.get("/export"), 100));
  test("test_one_command_per_request", async () => {
    for (let id = 0; id < 60; id++) assert.equal(await shop.get(`/detail/${id}`), null);
  });
};
