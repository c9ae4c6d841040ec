// Records the call site of each command of ioredis and node-redis for `respscope run`.
// The record format is in doc/call-sites.md.
"use strict";

const { AsyncLocalStorage, AsyncResource } = require("async_hooks");
const { constants, closeSync, openSync, writeSync } = require("fs");
const Module = require("module");
const path = require("path");

const MAX_FRAMES = 5;
const CAPTURED_FRAMES = 16;
const MAX_RECORD_SIZE = 4096;
const MAX_CACHED_FILES = 20000;
const DIGESTED_BYTES = 200;
const DIGEST_MODULUS = 4294967291;

const recordsPath = process.env.RESPSCOPE_RECORDS;
const frameCache = new Map(); // by file, then by position; null for a file of a library
const digestBuffer = Buffer.alloc(DIGESTED_BYTES + 3); // the last character may cross the limit
const recordedCommands = new WeakSet();
let descriptor = null;
let isEnabled = Boolean(recordsPath);
let processField = "";
let requestStorage = null;
let requestCount = 0;
// Returns the phase and the name of the current test, separated by a tab.
let describeTest = () => "\t";

function cleanField(text, maxLength) {
  return String(text).slice(0, maxLength).replace(/\p{Cc}/gu, " ");
}

function writeRecord(record) {
  try {
    if (descriptor === null) {
      // A non-blocking open fails instead of waiting if respscope has ended.
      const probe = openSync(recordsPath, constants.O_WRONLY | constants.O_NONBLOCK);
      descriptor = openSync(recordsPath, constants.O_WRONLY);
      closeSync(probe);
    }
    const fits = record.length * 3 <= MAX_RECORD_SIZE || Buffer.byteLength(record) <= MAX_RECORD_SIZE;
    writeSync(descriptor, fits ? record : "oversized\n");
  } catch {
    isEnabled = false;
  }
}

// Returns the name of a command and the digest of its first argument.
function describeCommand(name, argument = "") {
  let digest = 0;
  if (name.toUpperCase() !== "AUTH") {
    const isBinary = ArrayBuffer.isView(argument);
    const bytes = isBinary ? argument : digestBuffer;
    const size = isBinary ? argument.length : digestBuffer.write(String(argument));
    for (let index = 0; index < Math.min(size, DIGESTED_BYTES); index++) {
      digest = digest * 256 + bytes[index];
      digest -= Math.floor(digest / DIGEST_MODULUS) * DIGEST_MODULUS; // % would call fmod()
    }
  }
  return `${name.slice(0, 32)} ${digest}`;
}

function returnCallSites(_error, callSites) {
  return callSites;
}

function captureCallSites(wrapper) {
  const { prepareStackTrace, stackTraceLimit } = Error;
  const holder = {};
  try {
    Error.prepareStackTrace = returnCallSites;
    Error.stackTraceLimit = CAPTURED_FRAMES;
    Error.captureStackTrace(holder, wrapper);
    return holder.stack;
  } finally {
    Error.prepareStackTrace = prepareStackTrace;
    Error.stackTraceLimit = stackTraceLimit;
  }
}

// Applies the program's source maps, by letting its own stack formatter describe `callSite`.
function formatFrame(callSite, fileName) {
  const formatted = String(Error.prepareStackTrace?.(new Error(), [callSite]));
  const match = /(?:\(|at (?:async )?)((?:file:\/\/)?\/.*):(\d+):\d+\)?\s*$/.exec(formatted);
  const [file, line] = match ? match.slice(1) : [fileName, callSite.getLineNumber() ?? 0];
  const filePath = file.startsWith("file:") ? require("url").fileURLToPath(file) : file;
  const name = callSite.getFunctionName() || "<anonymous>";
  return `\t${cleanField(filePath, 300)}\t${line}\t${cleanField(name, 80)}`;
}

// Returns the formatted frames of `file` by position, or null unless it is the user's code.
function getFileFrames(file) {
  let frames = frameCache.get(file);
  if (frames === undefined) {
    const isPath = file && (file[0] === "/" || file.startsWith("file:"));
    frames = isPath && !file.includes("/node_modules/") && file !== __filename ? new Map() : null;
    if (frameCache.size === MAX_CACHED_FILES) frameCache.clear();
    frameCache.set(file, frames);
  }
  return frames;
}

function describeFrames(wrapper) {
  let frames = "";
  let frameCount = 0;
  for (const callSite of captureCallSites(wrapper)) {
    const file = callSite.getFileName();
    const fileFrames = getFileFrames(file);
    if (!fileFrames) continue;
    const position = callSite.getPosition();
    if (!fileFrames.has(position)) fileFrames.set(position, formatFrame(callSite, file));
    frames += fileFrames.get(position);
    if (++frameCount === MAX_FRAMES) break;
  }
  return frames;
}

// Replaces `prototype[methodName]`. `describe(self, argument)` returns the port and command fields
// of the record, or null to write none.
function wrapMethod(prototype, methodName, library, describe) {
  const original = prototype[methodName];
  if (typeof original !== "function") throw new TypeError(methodName);
  prototype[methodName] = function wrapper(...parameters) {
    try {
      const command = isEnabled && describe(this, parameters[0]);
      if (command) {
        const caller = `${processField}\t${requestStorage.getStore() ?? ""}\t${describeTest()}`;
        writeRecord(`commands\t${command}\t${caller}\t${library}${describeFrames(wrapper)}\n`);
      }
    } catch (error) {
      writeRecord(`failure\t${cleanField(error?.name, 80)} in the Node.js hook\n`);
    }
    return original.apply(this, parameters);
  };
  trackRequests();
}

// Makes each HTTP request that this process serves a caller of its own.
function trackRequests() {
  if (requestStorage) return;
  processField = `${process.pid}.${require("worker_threads").threadId}`;
  requestStorage = new AsyncLocalStorage();
  require("diagnostics_channel").subscribe?.("http.server.request.start", () =>
    requestStorage.enterWith(++requestCount),
  );
}

// A command passes through a pipeline, a cluster and the offline queue; the first call counts.
function patchIoredis(exports) {
  wrapMethod(exports.default.prototype, "sendCommand", "ioredis", (client, command) => {
    if (recordedCommands.has(command)) return null;
    recordedCommands.add(command);
    const port = (client.status === "ready" && client.stream?.localPort) || 0;
    return `${port}\t${describeCommand(command.name, command.args[0])}`;
  });
}

function patchNodeRedis(exports) {
  wrapMethod(
    exports.default.prototype,
    "addCommand",
    "node-redis",
    (_queue, [name, argument]) => `0\t${describeCommand(String(name), argument)}`,
  );
}

function trackJestTests(environment) {
  const previousHandler = environment.handleTestEvent?.bind(environment);
  let test = "";
  let phase = "setup";
  describeTest = () => `${phase}\t${test}`;
  environment.handleTestEvent = (event, state) => {
    if (event.name === "test_start") {
      const names = [];
      for (let block = event.test; block.parent; block = block.parent) names.unshift(block.name);
      const file = environment.global.expect?.getState?.().testPath;
      test = cleanField([...(file ? [path.relative(".", file)] : []), ...names].join(" > "), 300);
    } else if (event.name === "test_fn_start") {
      phase = "call";
    } else if (event.name === "hook_start") {
      phase = event.hook.type.startsWith("before") ? "setup" : "teardown";
    } else if (event.name === "test_done") {
      test = "";
    }
    return previousHandler?.(event, state);
  };
}

// Jest loads modules itself: with _execModule up to version 29, then with vm.compileFunction.
function patchJestRuntime(exports) {
  const { prototype } = exports.default;
  const { requireInternalModule, _execModule: executeModule } = prototype;
  const trackedEnvironments = new WeakSet();
  prototype.requireInternalModule = function (...parameters) {
    if (this._environment && !trackedEnvironments.has(this._environment)) {
      trackedEnvironments.add(this._environment);
      trackJestTests(this._environment);
    }
    return requireInternalModule.apply(this, parameters);
  };
  if (executeModule) {
    prototype._execModule = function (module, ...parameters) {
      return wrapLoader(executeModule, module.filename, () => module).call(this, module, ...parameters);
    };
    return;
  }
  const vm = require("vm");
  const { compileFunction } = vm;
  vm.compileFunction = (code, names, options) =>
    wrapLoader(compileFunction(code, names, options), options?.filename, (module) => module);
}

const PATCHES = [
  [/\/io(redis|valkey)\/built\/(Redis|redis\/index|[Pp]ipeline|cluster\/index)\.js$/, patchIoredis],
  [/\/client\/dist\/lib\/client\/commands-queue\.js$/, patchNodeRedis],
  [/\/jest-runtime\/build\/index\.js$/, patchJestRuntime],
];

// Returns `load`, which executes `fileName`, or a wrapper that then patches the module. Other files
// get no wrapper, so that their stack traces stay the same.
function wrapLoader(load, fileName, getModule) {
  const patch = PATCHES.find(([pattern]) => pattern.test(fileName))?.[1];
  if (!patch) return load;
  return function (...parameters) {
    const result = load.apply(this, parameters);
    try {
      patch(getModule(parameters[0]).exports);
    } catch {
      const name = fileName.split("/node_modules/").pop();
      writeRecord(`failure\tthis version of ${cleanField(name, 200)} is not supported\n`);
    }
    return result;
  };
}

// Makes a read of `object[name]` return `intercept(object, method)`. Unlike a wrapper, an accessor
// appears in no stack trace.
function interceptMethod(prototype, name, intercept) {
  let method = prototype[name];
  Object.defineProperty(prototype, name, {
    configurable: true,
    get() {
      return this === prototype ? method : intercept(this, method);
    },
    set(value) {
      if (this === prototype) method = value;
      else Object.defineProperty(this, name, { value, writable: true, configurable: true });
    },
  });
}

function formatNodeTest(test, location) {
  const names = [];
  for (let block = test; block?.parent; block = block.parent) names.unshift(block.name);
  if (names.length && location?.file) {
    names.unshift(path.relative(".", location.file.replace("file://", "")));
  }
  return cleanField(names.join(" > "), 300);
}

// node:test runs each test and hook as an AsyncResource.
function trackNodeTest(resource, runInAsyncScope) {
  const type = resource.constructor?.name;
  if ((type === "Test" || type === "TestHook") && "loc" in resource) {
    let test = type === "Test" ? resource : null;
    let fields = null;
    describeTest = () => {
      for (; test?.endTime; test = test.parent) fields = null;
      return (fields ??= `${type === "Test" ? "call" : "setup"}\t${formatNodeTest(test, resource.loc)}`);
    };
  }
  return runInAsyncScope;
}

if (isEnabled) {
  interceptMethod(Module.prototype, "_compile", (module, compile) =>
    wrapLoader(compile, module.filename, () => module),
  );
  interceptMethod(AsyncResource.prototype, "runInAsyncScope", trackNodeTest);
}
