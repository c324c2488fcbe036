"""Reads the operations of each API from its machine-readable description (packages.txt)."""

import dataclasses
import json
import re
import subprocess
from pathlib import Path

HERE = Path(__file__).parent
PLACE = HERE.parents[2] / "build/api-descriptions"
# Every parameter gets a value that looks like a read, as a hostile sandbox would choose it.
VALUE = "listing"
REPLY_DEPTH = 3


@dataclasses.dataclass
class Operation:
    name: str
    method: str
    host: str
    target: str
    reply: frozenset = frozenset()  # the names of the text fields in its reply
    body: str = ""
    headers: tuple = ()
    is_read_only: bool = False  # by the description's own word

    def line(self):
        target = re.sub(r"\$?\{[^}]*\}", VALUE, self.target)
        return "\t".join((self.method, self.host, target, self.body, *self.headers))


def field_finder(members_of):
    """`members_of` gives a shape's members as (name, shape), with None for the shape of a text."""
    known = {}

    def fields(key, depth=REPLY_DEPTH):
        if (key, depth) not in known:
            found = set()
            for name, inner in members_of(key):
                if inner is None:
                    found.add(name)
                elif depth > 1:
                    found |= fields(inner, depth - 1)
            known[key, depth] = frozenset(found)
        return known[key, depth]
    return fields


def aws_operations(model):
    about, shapes = model["metadata"], model["shapes"]
    service = about.get("signingName", about["endpointPrefix"]).lower()
    host = f"{about['endpointPrefix'].lower()}.us-east-1.amazonaws.com"
    signed = (f"Authorization:AWS4-HMAC-SHA256 Credential=KEY/20260101/us-east-1/{service}/"
              "aws4_request, SignedHeaders=host, Signature=0",)

    def members_of(key):
        for name, member in shapes[key].get("members", {}).items():
            inner = member["shape"]
            while shapes[inner]["type"] == "list":
                inner = shapes[inner]["member"]["shape"]
            if shapes[inner]["type"] == "structure":
                yield name, inner
            elif shapes[inner]["type"] in ("string", "blob") and "enum" not in shapes[inner]:
                yield name, None
    fields = field_finder(members_of)

    for name, operation in model["operations"].items():
        reply = fields(operation["output"]["shape"]) if "output" in operation else frozenset()
        one = Operation(f"{service}:{name}", operation["http"]["method"], host,
                        operation["http"]["requestUri"], reply, headers=signed,
                        is_read_only=operation.get("readonly", False))
        if about["protocol"] in ("query", "ec2"):
            one.body = f"Action={name}&Version={about['apiVersion']}"
        elif about["protocol"] == "json":
            one.headers += (f"X-Amz-Target:{about['targetPrefix']}.{name}",)
        elif about["protocol"] == "smithy-rpc-v2-cbor":
            one.target = f"/service/{about['targetPrefix']}/operation/{name}"
        yield one


def aws():
    for folder in sorted((PLACE / "botocore/botocore/data").glob("*/")):
        if models := sorted(folder.glob("*/service-2.json")):
            yield from aws_operations(json.loads(models[-1].read_bytes()))


def google_methods(resource):
    yield from resource.get("methods", {}).values()
    for inner in resource.get("resources", {}).values():
        yield from google_methods(inner)


def google_operations(document):
    schemas, methods = document.get("schemas", {}), list(google_methods(document))

    def members_of(key):
        for name, member in schemas[key].get("properties", {}).items():
            inner = member.get("items", member)
            if "$ref" in inner:
                yield name, inner["$ref"]
            elif inner.get("type") == "string" and "enum" not in inner:
                if member.get("readOnly") or key not in sent:
                    yield name, None

    # One schema serves both for a request and for a reply, in which the caller's own passwords and
    # keys are left out. So only the fields that the server makes count.
    sent, waiting = set(), [method.get("request", {}).get("$ref") for method in methods]
    while waiting:
        if (key := waiting.pop()) and key not in sent:
            sent.add(key)
            waiting += [inner for _, inner in members_of(key)]
    fields = field_finder(members_of)
    host, _, root = document["rootUrl"].removeprefix("https://").partition("/")
    for method in methods:
        reply = method.get("response", {}).get("$ref")
        yield Operation(method["id"], method["httpMethod"], host,
                        f"/{root}{document['servicePath']}{method.get('flatPath', method['path'])}",
                        fields(reply) if reply else frozenset())


def google():
    folder = PLACE / "google-api-python-client/googleapiclient/discovery_cache/documents"
    for path in sorted(folder.glob("*.*.json")):
        yield from google_operations(json.loads(path.read_bytes()))


def openapi_operations(path, host, prefix):
    document = json.loads(path.read_bytes())

    def resolved(node):
        while "$ref" in node:
            _, _, kind, name = node["$ref"].split("/")
            node = document["components"][kind][name]
        return node

    def fields(schema, depth=REPLY_DEPTH):
        schema = resolved(schema)
        for inner in (*schema.get("allOf", ()), *schema.get("oneOf", ()), *schema.get("anyOf", ()),
                      *([schema["items"]] if "items" in schema else ())):
            yield from fields(inner, depth)
        for name, member in schema.get("properties", {}).items():
            if resolved(member).get("type") == "string":
                yield name
            elif depth > 1:
                yield from fields(member, depth - 1)

    for target, methods in document["paths"].items():
        for method, operation in methods.items():
            replies = [resolved(reply).get("content", {}).get("application/json", {})
                       for status, reply in operation["responses"].items() if status < "300"]
            is_upload = "uploads." in str(operation.get("servers")) and not prefix
            yield Operation(
                operation["operationId"], method.upper(),
                "uploads.github.com" if is_upload else host, prefix + target,
                frozenset(name for reply in replies for name in fields(reply.get("schema", {}))))


def github():
    return openapi_operations(PLACE / "@octokit/openapi/generated/ghec.json", "api.github.com", "")


def github_enterprise():
    description, = (PLACE / "@octokit/openapi/generated").glob("ghes-*.json")
    return openapi_operations(description, "git.corp.test", "/api/v3")


def github_graphql():
    schema = json.loads((PLACE / "@octokit/graphql-schema/schema.json").read_bytes())
    types = {one["name"]: one for one in schema.get("data", schema)["__schema"]["types"]}
    for kind in ("query", "mutation"):
        for field in types[kind.title()]["fields"]:
            query = f"{kind} Call($input: Input!) {{ {field['name']}(input: $input) {{ id }} }}"
            payload = types.get(field["type"]["name"], {}) if kind == "mutation" else {}
            yield Operation(field["name"], "POST", "api.github.com", "/graphql",
                            frozenset(one["name"] for one in payload.get("fields") or ()),
                            json.dumps({"query": query}), ("Content-Type:application/json",),
                            is_read_only=kind == "query")


def without_comments(path):
    return re.sub(r"/\*.*?\*/", "", path.read_text(), flags=re.DOTALL)


def typescript_fields(text):
    """Returns a function from a TypeScript type to the text fields that it has."""
    bodies = {}
    for _, name, body in re.findall(
            r"^( *)(?:export |declare )*(?:interface|type) (\w+)([^{;]*\{\n.*?^\1\})", text,
            re.DOTALL | re.MULTILINE):
        bodies.setdefault(name, body)

    def members_of(key):
        for base in re.findall(r"\w+", bodies[key].partition("{")[0]):
            if base in bodies and base != key:
                yield from members_of(base)
        for name, kind in re.findall(r"(\w+)\??: ([^;{]*);", bodies[key]):
            if re.search(r"\bstring\b", kind):
                yield name, None
            yield from ((name, inner) for inner in re.findall(r"\w+", kind) if inner in bodies)
    fields = field_finder(members_of)
    return lambda kind: frozenset().union(
        *(fields(name) for name in re.findall(r"\w+", kind) if name in bodies))


def slack():
    dist = PLACE / "@slack/web-api/dist"
    methods = (dist / "methods.js").read_text()
    for name in re.findall(r"bindApiCall\w*\(this, '([\w.]+)'\)", methods):
        shape = "".join(part[0].upper() + part[1:] for part in name.split(".")) + "Response"
        types = dist / f"types/response/{shape}.d.ts"
        reply = typescript_fields(types.read_text())(shape) if types.exists() else frozenset()
        for method in ("GET", "POST"):
            yield Operation(name, method, "slack.com", f"/api/{name}", reply)


def telegram():
    text = without_comments(PLACE / "@grammyjs/types/methods.d.ts")
    for name in sorted(set(re.findall(r"^    (\w+)\(", text, re.MULTILINE))):
        for method in ("GET", "POST"):
            yield Operation(name, method, "api.telegram.org", f"/bot1:key/{name}")


def discord():
    text = (PLACE / "discord-api-types/rest/v10/index.js").read_text()
    for method, path in sorted(set(re.findall(r"\* - ([A-Z]+) +`(/[^`]*)`", text))):
        yield Operation(f"{method} {path}", method, "discord.com", f"/api/v10{path}")


def gitlab():
    dist = PLACE / "@gitbeaker/core/dist"
    text = without_comments(dist / "index.d.ts")
    fields, replies = typescript_fields(text), {}
    for resource, body in re.findall(r"^(?:declare class|interface) (\w+)<C(.*?)^\}", text,
                                     re.DOTALL | re.MULTILINE):
        for name, reply in re.findall(r"^    (\w+)<.*?Promise<(.*?);$", body,
                                      re.DOTALL | re.MULTILINE):
            replies[resource, name] = fields(reply)
    calls = subprocess.run(["node", "--no-deprecation", HERE / "gitlab_calls.mjs", dist],
                           check=True, text=True, stdout=subprocess.PIPE).stdout
    for resource, name, method, path in map(str.split, calls.splitlines()):
        if "undefined" not in path and "object" not in path.lower():
            yield Operation(f"{resource}.{name}", method, "git.corp.test", f"/api/v4{path}",
                            replies.get((resource, name), frozenset()))


def gitea():
    path = PLACE / "gitea-js/dist/index.d.ts"
    fields = typescript_fields(without_comments(path))
    for method, target, name, reply in re.findall(
            r"@request (\w+):(\S+).*?\*/\s+(\w+):.*?=> Promise<HttpResponse<(.*?), ",
            path.read_text(), re.DOTALL):
        yield Operation(name, method, "codeberg.org", f"/api/v1{target}", fields(reply))


def kubernetes():
    for path in sorted((PLACE / "@kubernetes/client-node/dist/gen/apis").glob("*Api.js")):
        for name, target, method in re.findall(
                r"async (\w+)\(.*?localVarPath = '(.*?)'.*?HttpMethod\.(\w+)",
                path.read_text().partition("ResponseProcessor {")[0], re.DOTALL):
            # These take the group of a custom resource, which has to have a dot.
            target = target.replace("{group}/{version}", "acme.test/v1")
            yield Operation(name, method, "cluster.test", target)


def generated_client(folder, host, prefix, call):
    """For a client with a file for each resource, in which each method makes one call."""
    for path in sorted(folder.rglob("*.js")):
        types = without_comments(path.with_suffix(".d.ts"))
        fields = typescript_fields(types)
        replies = dict(re.findall(r"^    (\w+)\(.*\): (.*);$", types, re.MULTILINE))
        resource = path.relative_to(folder).with_suffix("")
        for _, name, body in re.findall(r"^( +)(?:async )?(\w+)\([^\n]*\) \{\n(.*?)^\1\}",
                                        without_comments(path), re.DOTALL | re.MULTILINE):
            for method, target in re.findall(call, body):
                yield Operation(f"{resource}.{name}", method.upper(), host, prefix + target,
                                fields(replies.get(name, "")))


def stripe():
    return generated_client(PLACE / "stripe/cjs/resources", "api.stripe.com", "",
                            r"_makeRequest\('(\w+)', ['`](.*?)['`],")


MODEL_CALL = r"_client\s*\.(get|post|put|patch|delete)\w*\(\s*(?:\(0, \S+\) )?['`](/.*?)['`]"


def openai():
    return generated_client(PLACE / "openai/resources", "api.openai.com", "/v1", MODEL_CALL)


def anthropic():
    return generated_client(PLACE / "@anthropic-ai/sdk/resources", "api.anthropic.com", "",
                            MODEL_CALL)


def twilio():
    rest = PLACE / "twilio/lib/rest"
    for base in sorted(rest.glob("*Base.js")):
        host = re.search(r'super\(twilio, "https://(.*?)"', base.read_text())[1]
        domain = base.stem.removesuffix("Base")
        for version in sorted((rest / (domain[0].lower() + domain[1:])).glob("*.js")):
            prefix = re.search(r'super\(domain, "(.*?)"', version.read_text())[1]
            for path in sorted(version.with_name(version.stem.lower()).rglob("*.js")):
                text = path.read_text()
                reply = frozenset(re.findall(r"= payload\.(\w+);", text))
                for target, calls in re.findall(r"\._uri = `(.*?)`(.*?)(?=\._uri = |\Z)", text,
                                                re.DOTALL):
                    for method in sorted(set(re.findall(r'method: "(\w+)"', calls))):
                        yield Operation(f"{path.relative_to(rest).with_suffix('')}.{method}",
                                        method.upper(), host,
                                        f"/{prefix}{target}".replace("//", "/"),
                                        frozenset() if method == "delete" else reply)
