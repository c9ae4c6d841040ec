require("./shop.cjs")(globalThis, require("assert"));
