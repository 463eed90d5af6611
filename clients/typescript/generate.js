// node generate.js SERVER_URL [FOLDER]: writes the types and routes of that server's API.

import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import openapiTS, { astToString } from "openapi-typescript";

const NOTICE = "// Generated from /openapi.json by `python -m tests.typescript.generate`.\n\n";

const [server, folder = join(import.meta.dirname, "src/generated")] = process.argv.slice(2);
const document = await (await fetch(`${server}/openapi.json`)).json();

const routes = Object.entries(document.paths).flatMap(([path, methods]) =>
  Object.entries(methods).map(
    ([method, { operationId }]) => `  ${operationId}: ["${method.toUpperCase()}", "${path}"],\n`,
  ),
);
// A field with a default may be left out of a request.
const types = await openapiTS(document, {
  defaultNonNullable: false,
  alphabetize: true,
  emptyObjectsUnknown: true,
});

await mkdir(folder, { recursive: true });
await writeFile(join(folder, "schema.ts"), NOTICE + astToString(types));
await writeFile(
  join(folder, "routes.ts"),
  `${NOTICE}export const ROUTES = {\n${routes.sort().join("")}} as const;\n`,
);
