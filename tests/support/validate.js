// Prints, as JSON, the errors that the Khronos validator finds in each file given.
const fs = require("fs");
const path = require("path");
const validator = require("gltf-validator");

async function errorsOf(file) {
  const read = (name) => new Uint8Array(fs.readFileSync(name));
  const report = await validator.validateBytes(read(file), {
    uri: file,
    maxIssues: 0,
    externalResourceFunction: async (uri) => read(path.join(path.dirname(file), decodeURIComponent(uri))),
  });
  return report.issues.messages.filter((issue) => issue.severity === 0).map((issue) => `${issue.code} ${issue.pointer}`);
}

Promise.all(process.argv.slice(2).map(errorsOf)).then((errors) => console.log(JSON.stringify(errors)));
