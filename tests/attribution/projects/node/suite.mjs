import assert from "node:assert";
import * as framework from "node:test";
import defineTests from "./shop.cjs";

framework.describe("shop", () => defineTests(framework, assert));
