// Calls every method of GitLab's client with a requester that sends nothing, and prints the class,
// the method, the HTTP method and the path of each request. The argument is the client's dist/.
import fs from "node:fs";
import path from "node:path";
import vm from "node:vm";

const NESTED_PROJECT = "acme/services/api";
const dist = process.argv[2];
const seen = new Set();
let calling = "";

class BaseResource {
  constructor({ prefixUrl = "" }) {
    const record = (method) => (endpoint) => {
      seen.add(`${calling} ${method} ${path.posix.join("/", prefixUrl, endpoint)}`);
      return { body: {}, headers: {} };
    };
    const methods = ["get", "post", "put", "patch", "delete"];
    this.requester = Object.fromEntries(methods.map((name) => [name, record(name.toUpperCase())]));
  }
}

function argumentFor(name, resource) {
  if (name === "projectId" || (name === "resourceId" && !/^(Group|Epic|User)/.test(resource)))
    return NESTED_PROJECT;
  return /I[i]?d$/.test(name) ? 7 : "listing";
}

const client = {};
const same = (value) => value;
const dependencies = { BaseResource, decamelizeKeys: same, stringify: () => "" };
const load = vm.compileFunction(fs.readFileSync(`${dist}/index.js`, "utf8"), ["exports", "require"]);
load(client, () => dependencies);

for (const [resource, methods] of Object.entries(JSON.parse(fs.readFileSync(`${dist}/map.json`)))) {
  for (const { name, args } of Array.isArray(methods) ? methods : []) {
    const service = new client[resource]({});
    if (name === "constructor" || typeof service[name] !== "function") continue;
    calling = `${resource} ${name}`;
    const values = args.map((argument) => argumentFor(argument, resource));
    // Many methods serve the instance, a project or a group, as their options say.
    for (const options of [{}, { projectId: NESTED_PROJECT }, { groupId: 7 }]) {
      try {
        service[name](...values, options).catch(same);
      } catch {
        continue; // these options are not the ones that it needs
      }
    }
  }
}
console.log([...seen].join("\n"));
